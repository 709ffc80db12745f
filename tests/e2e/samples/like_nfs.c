// Preload this to make a local folder act like one on NFS in two ways. statfs names NFS, and an exclusive
// flock on a file needs a descriptor that is open for writing.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char* path, struct statfs* system) {
  const int result = (int)syscall(SYS_statfs, path, system);
  system->f_type = NFS_SUPER_MAGIC;
  return result;
}

int flock(int fd, int operation) {
  struct stat file;
  const int can_write = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
  if ((operation & LOCK_EX) != 0 && !can_write && fstat(fd, &file) == 0 && S_ISREG(file.st_mode)) {
    errno = EBADF;
    return -1;
  }
  return (int)syscall(SYS_flock, fd, operation);
}
