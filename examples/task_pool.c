/* A pool of workers that runs two kinds of task, with a counter in each scope and a listener. */
#include <pm/pm.h>
#include <pthread.h>
#include <stdatomic.h>

enum { workers = 4, tasks = 1000 };

static atomic_int next_task;
static int submitted, executed, steps, longest;
static int codelets[2];

static int collatz_steps(int64_t n) {
  int count = 0;
  for (; n > 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return count;
}

static void* work(void* number) {
  const int worker = *(const int*)number;
  for (int task; (task = atomic_fetch_add(&next_task, 1)) < tasks;) {
    const int codelet = codelets[task % 2];
    const int taken = collatz_steps(task);
    pm_counter_add_int64_at(executed, worker, 1);
    pm_counter_add_int64_at(steps, codelet, taken);
    pm_counter_max_int32_at(longest, codelet, taken);
  }
  pm_counter_publish(PM_COUNTER_PER_WORKER, worker);
  return NULL;
}

static void on_worker_done(const pm_counter_sample* samples, int count, void* stream) {
  for (int i = 0; i < count; ++i)
    fprintf(stream, "worker %d ran %.0f tasks\n", samples[i].index, samples[i].number);
}

int main(void) {
  submitted = pm_counter_register(PM_COUNTER_GLOBAL, "tasks.submitted", PM_COUNTER_INT64,
                                  "Tasks handed to the pool");
  executed = pm_counter_register(PM_COUNTER_PER_WORKER, "tasks.executed", PM_COUNTER_INT64,
                                 "Tasks that a worker has run");
  steps = pm_counter_register(PM_COUNTER_PER_CODELET, "tasks.steps", PM_COUNTER_INT64,
                              "Steps of all tasks of a kind");
  longest = pm_counter_register(PM_COUNTER_PER_CODELET, "tasks.longest", PM_COUNTER_INT32,
                                "Steps of the longest task of a kind");
  codelets[0] = pm_codelet_register("even");
  codelets[1] = pm_codelet_register("odd");
  if (pm_counter_listen(&executed, 1, on_worker_done, stdout) < 0) {
    fprintf(stderr, "%s\n", pm_last_error());
    return 1;
  }

  pm_counter_add_int64(submitted, tasks);
  pthread_t threads[workers];
  int numbers[workers];
  for (int i = 0; i < workers; ++i) {
    numbers[i] = i;
    if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0) return 1;
  }
  for (int i = 0; i < workers; ++i) pthread_join(threads[i], NULL);
  return 0;
}
