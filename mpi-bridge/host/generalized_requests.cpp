// MPICH frees a generalized request, and so runs its free callback, under a lock that every other
// request needs. Weft's callbacks stand between, and defer that one; see deferred.h.

#include "forwarding.h"
#include "host/errors.h"

namespace weft::host {
namespace {

class GeneralizedRequest : public DeferredCall {
public:
  GeneralizedRequest(MPI_Grequest_query_function *query, MPI_Grequest_free_function *free,
                     MPI_Grequest_cancel_function *cancel, void *state)
      : query_(query), free_(free), cancel_(cancel), state_(state) {}

  static int on_query(void *self, MPI_Status *status) {
    const auto &request = *static_cast<GeneralizedRequest *>(self);
    return request.is_fortran ? request.call_fortran(request.query_, status)
                              : request.query_(request.state_, status);
  }
  static int on_cancel(void *self, int complete) {
    const auto &request = *static_cast<GeneralizedRequest *>(self);
    return request.is_fortran ? request.call_fortran(request.cancel_, &complete)
                              : request.cancel_(request.state_, complete);
  }
  static int on_free(void *self) {
    defer(std::unique_ptr<DeferredCall>(static_cast<GeneralizedRequest *>(self)));
    return MPI_SUCCESS;
  }

  int run(int result) override {
    const int failure = is_fortran ? call_fortran(free_) : free_(state_);
    if (failure == MPI_SUCCESS || result != MPI_SUCCESS)
      return result;
    return raise_error(error_class_of(failure), "MPI_Grequest_start",
                       format("the request's free callback returned %d", failure));
  }

  bool is_fortran = false;

private:
  // Fortran's callbacks give their result in a last argument.
  template <class Function, class... Arguments>
  int call_fortran(Function *function, Arguments... arguments) const {
    MPI_Fint code = MPI_SUCCESS;
    reinterpret_cast<void (*)(void *, Arguments..., MPI_Fint *)>(
        reinterpret_cast<void (*)()>(function))(state_, arguments..., &code);
    return code;
  }

  MPI_Grequest_query_function *query_;
  MPI_Grequest_free_function *free_;
  MPI_Grequest_cancel_function *cancel_;
  void *state_;
};

WEFT_THREAD_LOCAL GeneralizedRequest *newest_generalized_request = nullptr;

} // namespace

int forward::Grequest_start(MPI_Grequest_query_function *query_fn,
                            MPI_Grequest_free_function *free_fn,
                            MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                            MPI_Request *request) {
  newest_generalized_request = nullptr;
  if (query_fn == nullptr || free_fn == nullptr || cancel_fn == nullptr || request == nullptr)
    return mpich.Grequest_start.bare(query_fn, free_fn, cancel_fn, extra_state, request);
  auto own = std::make_unique<GeneralizedRequest>(query_fn, free_fn, cancel_fn, extra_state);
  const int code = mpich.Grequest_start(GeneralizedRequest::on_query, GeneralizedRequest::on_free,
                                        GeneralizedRequest::on_cancel, own.get(), request);
  if (code == MPI_SUCCESS)
    newest_generalized_request = own.release();
  return code;
}

// MPICH's Fortran bindings call this right after MPI_Grequest_start.
extern "C" [[gnu::visibility("default")]] void MPII_Grequest_set_lang_f77(MPI_Request /*request*/) {
  if (newest_generalized_request != nullptr)
    newest_generalized_request->is_fortran = true;
}

} // namespace weft::host
