/* The hub's program. Its thread-local variables come first below the thread
   pointer, so enlarging them moves all others into the ranks' TLS room. See
   interface.h. */

__attribute__((used, retain)) _Alignas(64) _Thread_local char padding[64];

int weft_run_hub(void);

int main(void) { return weft_run_hub(); }
