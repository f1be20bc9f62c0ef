/* What the linker knows of a program, for the runtime. Both C and C++ read this. */
#pragma once

/* Programs prefetch, and fetch halos, beyond their arrays. So many bytes are mapped around the heap and the
   static arrays, and above the main stack. */
#define SWSIM_SLACK 0x4000000

struct swsim_range {
  char* begin;
  char* end;
};

struct swsim_linked {
  struct swsim_range units, code, ldm, private_data; /* the sections of assembler/host_object.h */
  struct swsim_range program;
  int* id; /* these five are LDM variables */
  char *row, *column, *number, *group;
  long* host_work; /* instructions that the host's code has counted */
};

#ifdef __cplusplus
extern "C" {
#endif
void swsim_attach(const struct swsim_linked* linked);
int swsim_run_main(int (*main)(int, char**, char**), int argc, char** argv, char** environment);
#ifdef __cplusplus
}
#endif
