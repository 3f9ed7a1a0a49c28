// How data is stored in a file: as in memory, as external32, or as the user's functions convert it.
#pragma once

#include "datatype/buffer.h"

#include <functional>
#include <map>
#include <span>
#include <string>

namespace weft::io {

class Representation {
public:
  using Ref = std::shared_ptr<const Representation>;

  explicit Representation(std::string its_name) : name(std::move(its_name)) {}
  Representation(const Representation &) = delete;
  Representation &operator=(const Representation &) = delete;
  virtual ~Representation() = default;

  // If so, none of the conversions is called.
  virtual bool is_native() const { return true; }
  // The type as it lies in a file: its basic types have their stored sizes, and what was given in
  // units of their extents is scaled with them.
  host::TypeDefinition::Ref stored_type(const Datatype &type) const;

  // Both convert a whole buffer, whose type's handle is alive. `stored` has no gaps.
  virtual void encode(const Buffer & /*memory*/, std::span<std::byte> /*stored*/) const {}
  virtual void decode(std::span<std::byte> /*stored*/, const Buffer & /*memory*/) const {}

  const std::string name;

private:
  virtual MPI_Count stored_size(const host::TypeDefinition &basic) const { return basic.size; }
};

// The arguments of MPI_Register_datarep. An empty function leaves the data as it is.
struct UserConversions {
  using Convert = std::function<int(void *memory, MPI_Datatype, MPI_Count elements, void *stored)>;

  Convert read;
  Convert write;
  std::function<int(MPI_Datatype, MPI_Aint *)> extent;
};

// Those that a rank, or a process outside its regions, has registered. Any thread.
class Representations {
public:
  void add(const std::string &name, UserConversions conversions);
  // Null if there is none of that name. The predefined ones are found too.
  Representation::Ref find(const std::string &name) const;

private:
  mutable std::mutex mutex_;
  std::map<std::string, Representation::Ref> registered_;
};

Representation::Ref native_representation();

} // namespace weft::io
