/* The host's side of athread, for swsim. docs/athread.md describes it. */
#ifndef SWSIM_ATHREAD_H
#define SWSIM_ATHREAD_H

#define SLAVE_FUN(name) slave_##name

#ifdef __sw_host__
#include <pthread.h>
#include <stddef.h>

/* The host sees an LDM variable only through h2ldm. */
#ifndef __thread_local
#define __thread_local
#endif
#ifndef __thread_local_fix
#define __thread_local_fix
#endif

#ifdef __cplusplus
extern "C" {
#endif

int athread_init(void);
int athread_join(void);
int athread_halt(void);
int athread_wait(int id);
int athread_end(int id);
int athread_get_max_threads(void);
int athread_get_num_threads(void);
int athread_set_num_threads(int count);
unsigned long athread_idle(void);

int __real_athread_spawn(void* function, void* argument);
int __real_athread_create(int id, void* function, void* argument);
void* swsim_h2ldm(const volatile void* variable, int cpe, int group);

#ifdef __cplusplus
}
#endif

#define athread_spawn(function, argument) \
  __real_athread_spawn((void*)slave_##function, (void*)(long)(argument))
#define athread_create(id, function, argument) \
  __real_athread_create(id, (void*)slave_##function, (void*)(long)(argument))
#define h2ldm(variable, cpe, group) (*(__typeof__(variable)*)swsim_h2ldm(&(variable), cpe, group))

#endif
#endif
