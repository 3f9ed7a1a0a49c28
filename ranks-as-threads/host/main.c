/* The host's program. Its thread-local variables come first below the thread
   pointer, so the first rank can move all others into its window by enlarging
   them. See loader/interface.h. */

__attribute__((used, retain)) _Alignas(4096) _Thread_local char padding[4096];

int weft_run_host(int count, char **arguments);

int main(int count, char **arguments) { return weft_run_host(count, arguments); }
