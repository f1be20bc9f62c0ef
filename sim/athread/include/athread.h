/* The host's side of athread, for swsim. docs/athread.md describes it. */
#ifndef SWSIM_ATHREAD_H
#define SWSIM_ATHREAD_H

#define SLAVE_FUN(name) slave_##name

#ifdef __sw_host__
#include <pthread.h>
#include <stddef.h>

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
int __real_athread_spawn_group(unsigned long mask, void* function, void* argument);
void* swsim_h2ldm(const volatile void* variable, int cpe, int group);

#ifdef __cplusplus
}
#endif

#define athread_spawn(function, argument) \
  __real_athread_spawn((void*)slave_##function, (void*)(long)(argument))
#define athread_create(id, function, argument) \
  __real_athread_create(id, (void*)slave_##function, (void*)(long)(argument))
#define athread_spawn_group(mask, function, argument) \
  __real_athread_spawn_group(mask, (void*)slave_##function, (void*)(long)(argument))
#define athread_join_group(mask) athread_join()
#define h2ldm(variable, cpe, group) (*(__typeof__(variable)*)swsim_h2ldm(&(variable), cpe, group))
#define IO_addr(variable, cpe, group) ((unsigned long)&h2ldm(variable, cpe, group))

/* These keep the CPEs awake between spawns. What that saves is not published, so here it saves nothing. */
#define athread_enter64() athread_init()
#define athread_spawn64 athread_spawn
#define __real_athread_spawn64 __real_athread_spawn
#define athread_join64 athread_join
#define athread_leave64() athread_join()

#endif
#endif
