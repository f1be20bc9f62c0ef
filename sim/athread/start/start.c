/* Linked last into every program. */
#include "linked.h"

#define IN(name) __attribute__((section(name), weak))
#define BOUNDS(name) extern char __start_##name[], __stop_##name[]
#define RANGE(name) {__start_##name, __stop_##name}

IN("swsim_ldm") int _MYID;
IN("swsim_ldm") char _ROW, _COL, _PEN, _CGN;
IN("swsim_private") char swsim_last_private;
long swsim_host_work;

/* The linker puts these sections before and after all other zeroed data. */
#define QUOTED(text) #text
#define SLACK(section, bytes) __asm__(".pushsection " section ",\"aw\",%nobits; .zero " QUOTED(bytes) "; .popsection")
SLACK(".dynbss", SWSIM_SLACK);
SLACK(".lbss", SWSIM_SLACK);

extern char __executable_start[], _end[];
BOUNDS(swsim_units);
BOUNDS(swsim_code);
BOUNDS(swsim_ldm);
BOUNDS(swsim_private);

__attribute__((constructor(101))) static void attach(void) {
  static const struct swsim_linked linked = {RANGE(swsim_units), RANGE(swsim_code), RANGE(swsim_ldm), RANGE(swsim_private), {__executable_start, _end},
                                             &_MYID, &_ROW, &_COL, &_PEN, &_CGN, &swsim_host_work};
  swsim_attach(&linked);
}

int __real_main(int, char**, char**);

extern char swsim_main_is_void __attribute__((weak));

static int call_main(int argc, char** argv, char** environment) {
  const int status = __real_main(argc, argv, environment);
  return &swsim_main_is_void ? 0 : status;
}

int __wrap_main(int argc, char** argv, char** environment) {
  return swsim_run_main(call_main, argc, argv, environment);
}
