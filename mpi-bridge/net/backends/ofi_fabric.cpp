#ifdef WEFT_HAS_OFI

#include "net/backends/ofi_fabric.h"

#include "base/error.h"
#include "base/process.h"
#include "net/backends/choice.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <vector>

namespace weft::net {
namespace {

// All else in libfabric's interface is inline. It is not linked, because the copy to use is the one
// that the MPI library has loaded, and Intel MPI loads its own as late as in MPI_Init.
struct {
  decltype(&fi_version) version;
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
} constinit libfabric{};

bool load_libfabric() {
  void *const library = dlopen(libfabric_name, RTLD_LAZY);
  if (library == nullptr)
    return false;
  const auto bind = [&]<class Pointer>(Pointer &function, const char *name) {
    function = reinterpret_cast<Pointer>(dlsym(library, name));
  };
  bind(libfabric.version, "fi_version");
  bind(libfabric.getinfo, "fi_getinfo");
  bind(libfabric.dupinfo, "fi_dupinfo");
  bind(libfabric.freeinfo, "fi_freeinfo");
  bind(libfabric.fabric, "fi_fabric");
  bind(libfabric.strerror, "fi_strerror");
  return true;
}

// No more than every provider for a fast network offers, lest one be passed over for TCP. With
// `on_any_terms`, it also finds those that would need more of Weft than it does.
fi_info *find_providers(bool on_any_terms = false) {
  fi_info *const hints = libfabric.dupinfo(nullptr);
  if (hints == nullptr)
    throw std::bad_alloc();
  hints->caps = FI_MSG | FI_TAGGED | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (on_any_terms) {
    hints->caps = FI_TAGGED;
    hints->mode = ~std::uint64_t{0};
    hints->domain_attr->resource_mgmt = FI_RM_UNSPEC;
    hints->domain_attr->data_progress = FI_PROGRESS_UNSPEC;
    hints->domain_attr->mr_mode |= FI_MR_LOCAL | FI_MR_RAW | FI_MR_MMU_NOTIFY | FI_MR_RMA_EVENT;
  }
  // libfabric reads FI_PROVIDER itself.
  for (const char *variable : {"I_MPI_OFI_PROVIDER", "MPIR_CVAR_OFI_USE_PROVIDER"})
    if (const char *name = std::getenv(variable);
        name != nullptr && *name != '\0' && hints->fabric_attr->prov_name == nullptr)
      hints->fabric_attr->prov_name = strdup(name);
  fi_info *found = nullptr;
  libfabric.getinfo(std::min<std::uint32_t>(libfabric.version(), FI_VERSION(1, 15)), nullptr,
                    nullptr, 0, hints, &found);
  libfabric.freeinfo(hints);
  return found;
}

// libfabric lists the fast networks first, but the slower ways over sockets before plain `tcp`.
int slowness(std::string_view provider) {
  if (provider == "tcp")
    return 1;
  if (provider.starts_with("tcp;") || provider.starts_with("net"))
    return 2;
  return provider.starts_with("udp") || provider == "sockets" ? 3 : 0;
}

// The processes of a node spread over its devices, if those are on one network. Null if none fits.
fi_info *choose_device(fi_info *providers) {
  std::vector<fi_info *> all;
  // Asking for FI_REMOTE_COMM instead would also rule out the loopback device.
  for (fi_info *info = providers; info != nullptr; info = info->next)
    if (const std::string_view name = info->fabric_attr->prov_name; name != "shm" && name != "sm2")
      all.push_back(info);
  if (all.empty())
    return nullptr;
  const fi_info &best = *std::ranges::min(
      all, {}, [](const fi_info *info) { return slowness(info->fabric_attr->prov_name); });
  std::vector<fi_info *> devices;
  for (fi_info *info : all)
    if (std::strcmp(info->fabric_attr->prov_name, best.fabric_attr->prov_name) == 0 &&
        std::strcmp(info->fabric_attr->name, best.fabric_attr->name) == 0 &&
        info->addr_format == best.addr_format &&
        std::ranges::none_of(devices, [&](const fi_info *device) {
          return std::strcmp(device->domain_attr->name, info->domain_attr->name) == 0;
        }))
      devices.push_back(info);
  return devices[process.rank % devices.size()];
}

// The name of a fast network's provider, which the MPI library may well use, or an empty one.
std::string find_fast_provider() {
  fi_info *const providers = find_providers(true);
  const fi_info *const device = choose_device(providers);
  std::string name = device != nullptr ? device->fabric_attr->prov_name : "sockets";
  libfabric.freeinfo(providers);
  return slowness(name) == 0 ? name : "";
}

} // namespace

const char *ofi_error_text(int error) { return libfabric.strerror(error); }

void check_ofi(ssize_t result, const char *action) {
  if (result < 0) [[unlikely]]
    fatal("libfabric cannot %s: %s; check FI_PROVIDER, `ulimit -n` and `ulimit -l`, or set "
          "WEFT_NETWORK=mpi",
          action, ofi_error_text(static_cast<int>(-result)));
}

std::unique_ptr<OfiFabric> OfiFabric::open(std::string &why_not) {
  if (!load_libfabric()) {
    why_not = format("libfabric cannot be loaded: %s", dlerror());
    return nullptr;
  }
  fi_info *const providers = find_providers();
  const fi_info *const device = choose_device(providers);
  fi_info *const chosen = device != nullptr ? libfabric.dupinfo(device) : nullptr;
  libfabric.freeinfo(providers);
  if (device == nullptr) {
    why_not = "libfabric has no provider that reaches other nodes; check FI_PROVIDER";
    return nullptr;
  }
  if (chosen == nullptr)
    throw std::bad_alloc();
  auto fabric = std::make_unique<OfiFabric>(*chosen);
  if (const std::string fast = fabric->runs_on_sockets() ? find_fast_provider() : "";
      !fast.empty()) {
    why_not = format("libfabric's provider %s needs what Weft does not offer; FI_PROVIDER=tcp "
                     "would take TCP instead",
                     fast.c_str());
    return nullptr;
  }
  return fabric;
}

OfiFabric::OfiFabric(fi_info &info) : info_(info) {
  fid_fabric *fabric = nullptr;
  check_ofi(libfabric.fabric(info.fabric_attr, &fabric, nullptr), "open the network");
  fabric_.reset(fabric);
}

OfiFabric::~OfiFabric() {
  fabric_.reset();
  libfabric.freeinfo(&info_);
}

bool OfiFabric::runs_on_sockets() const { return slowness(provider()) != 0; }

} // namespace weft::net

#endif
