// Runs a command as an unprivileged user, or under a seccomp filter like a container's.
//   restricted nobody|eperm|enosys|kill|no-pidfd|no-ptrace COMMAND...
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string_view>

namespace {

bool filter_call(unsigned call, unsigned action) {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool restrict_to(std::string_view mode) {
  constexpr unsigned nobody = 65534;
  if (mode == "nobody")
    return geteuid() != 0 ||
           (setgroups(0, nullptr) == 0 && setgid(nobody) == 0 && setuid(nobody) == 0);
  if (mode == "no-pidfd") return filter_call(SYS_pidfd_open, SECCOMP_RET_ERRNO | ENOSYS);
  if (mode == "no-ptrace") return filter_call(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
  if (mode == "kill") return filter_call(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS);
  return filter_call(SYS_perf_event_open, SECCOMP_RET_ERRNO | (mode == "eperm" ? EPERM : ENOSYS));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 && restrict_to(argv[1])) execvp(argv[2], argv + 2);
  std::perror("restricted");
  return 99;
}
