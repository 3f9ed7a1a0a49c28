// Loading libfabric, and choosing the provider and the device that Weft's channels use.
#pragma once

#include <memory>
#include <rdma/fabric.h>
#include <string>

namespace weft::net {

// Ends the job if `result` is one of libfabric's errors. `action` continues "libfabric cannot".
void check_ofi(ssize_t result, const char *action);
const char *ofi_error_text(int error);

struct CloseOfiObject {
  template <class Object> void operator()(Object *object) const { fi_close(&object->fid); }
};
template <class Object> using OfiObject = std::unique_ptr<Object, CloseOfiObject>;

class OfiFabric {
public:
  // Null if libfabric is missing or has no provider that fits. `why_not` then says which.
  static std::unique_ptr<OfiFabric> open(std::string &why_not);

  explicit OfiFabric(fi_info &info);
  OfiFabric(const OfiFabric &) = delete;
  OfiFabric &operator=(const OfiFabric &) = delete;
  ~OfiFabric();

  fid_fabric *handle() const { return fabric_.get(); }
  fi_info &info() const { return info_; }
  // Such as "tcp" or "verbs;ofi_rxm".
  std::string_view provider() const { return info_.fabric_attr->prov_name; }
  bool runs_on_sockets() const;

private:
  fi_info &info_; // owned
  OfiObject<fid_fabric> fabric_;
};

} // namespace weft::net
