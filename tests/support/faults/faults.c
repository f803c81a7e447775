/* Preloaded into a process, this makes its FAULT_STEP-th step fail. A step is a call that changes a file
   under FAULT_FOLDER, or that sends to a server. FAULT_KIND is `kill`, `io` (that call fails) or `full`
   (from then on, nothing can grow). Each step is noted in FAULT_LOG. Without FAULT_FOLDER, it does nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char *call, int grows) {
    static long steps;
    long step = __atomic_add_fetch(&steps, 1, __ATOMIC_SEQ_CST), chosen = atol(getenv("FAULT_STEP"));
    char kind = *getenv("FAULT_KIND"), line[32];
    int log = open(getenv("FAULT_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    syscall(SYS_write, log, line, snprintf(line, sizeof line, "%s\n", call));
    close(log);
    if (step == chosen && kind == 'k') kill(getpid(), SIGKILL);
    if (kind == 'i' && step == chosen) return errno = EIO;
    if (kind == 'f' && step >= chosen && grows) return errno = ENOSPC;
    return 0;
}

static int is_ours(const char *path) {
    const char *folder = getenv("FAULT_FOLDER");
    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static int is_our_file(int file) {
    char link[32], path[4096] = "";
    if (!getenv("FAULT_FOLDER")) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && is_ours(path);
}

static int is_a_server(int socket) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (!getenv("FAULT_FOLDER")) return 0;
    return getsockname(socket, (struct sockaddr *)&address, &size) == 0 && address.ss_family == AF_INET;
}

#define STEP(type, name, parameters, arguments, counts, grows)        \
    type name parameters {                                            \
        if ((counts) && fails(#name, grows)) return -1;               \
        return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

STEP(ssize_t, write, (int f, const void *b, size_t n), (f, b, n), is_our_file(f), 1)
STEP(ssize_t, pwrite, (int f, const void *b, size_t n, off_t at), (f, b, n, at), is_our_file(f), 1)
STEP(ssize_t, pwrite64, (int f, const void *b, size_t n, off64_t at), (f, b, n, at), is_our_file(f), 1)
STEP(int, fsync, (int f), (f), is_our_file(f), 0)
STEP(int, fdatasync, (int f), (f), is_our_file(f), 0)
STEP(int, ftruncate64, (int f, off64_t size), (f, size), is_our_file(f), 0)
STEP(int, mkdir, (const char *path, mode_t mode), (path, mode), is_ours(path), 1)
STEP(int, rename, (const char *from, const char *to), (from, to), is_ours(to), 0)
STEP(int, unlink, (const char *path), (path), is_ours(path), 0)
STEP(int, unlinkat, (int f, const char *name, int flags), (f, name, flags), is_our_file(f), 0)
STEP(int, rmdir, (const char *path), (path), is_ours(path), 0)

/* Sending fails only when the connection has gone. */
ssize_t send(int socket, const void *data, size_t size, int flags) {
    if (is_a_server(socket) && fails("send", 0)) shutdown(socket, SHUT_RDWR);
    return sendto(socket, data, size, flags, NULL, 0);
}
