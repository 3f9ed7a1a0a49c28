/* An empty library that takes the name of one of the host's, so that a rank
   does not load that. */
extern int weft_stand_in;
