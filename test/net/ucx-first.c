// A library has started UCX before MPI_Init, and goes on using it.
// REQUIRES: ucx
// RUN: %weftcc %s -L%{mpich_lib} -lucp -o %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t
// RUN: env MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self WEFT_NETWORK=streams %in_layouts 2x2 %t

#include "scenarios.h"

#include <ucp/api/ucp.h>

int main(void) {
  const ucp_params_t wishes = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                               .features = UCP_FEATURE_TAG};
  const ucp_worker_params_t none = {0};
  ucp_context_h context;
  ucp_worker_h worker;
  EXPECT(ucp_init(&wishes, NULL, &context) == UCS_OK);
  EXPECT(ucp_worker_create(context, &none, &worker) == UCS_OK);
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT_EQUAL(ranks, 4);
    report_rank_done();
  }
  finish_job();
  EXPECT(ucp_worker_flush_nb(worker, 0, NULL) == NULL);
  ucp_worker_destroy(worker);
  ucp_cleanup(context);
}
