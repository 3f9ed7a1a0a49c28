/* An empty library with the name of MPICH's or of libweft, so that a program
   gets the stubs in place of that. */
extern int weft_stand_in;
