// A stand-in for termux-exec in the Google Play build. PREFIX and LINKER are defined by whoever builds it.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int starts(const char *text, const char *head) { return strncmp(text, head, strlen(head)) == 0; }

static int length(char *const *list) {
	int n = 0;
	while (list && list[n]) n++;
	return n;
}

int execve(const char *path, char *const *argv, char *const *env) {
	char full[PATH_MAX], self[PATH_MAX + 32], head[256] = {0}, mapped[PATH_MAX];
	if (access(path, X_OK) != 0) return -1;
	if (path[0] != '/' && realpath(path, full)) path = full;

	// A script is started through its interpreter, for which the prefix stands in for /bin and /usr/bin.
	char *program = (char *)path, *option = NULL;
	int fd = open(path, O_RDONLY);
	if (fd >= 0) read(fd, head, sizeof head - 1), close(fd);
	int script = starts(head, "#!");
	if (script) {
		head[strcspn(head, "\n")] = 0;
		program = strtok_r(head + 2, " ", &option);
		if (starts(program, "/bin/") || starts(program, "/usr/bin/")) {
			snprintf(mapped, sizeof mapped, PREFIX "/bin%s", strrchr(program, '/'));
			program = mapped;
		}
	}
	int ours = starts(program, PREFIX "/");

	char *args[length(argv) + 5], **arg = args;
	*arg++ = argv[0];
	if (ours) *arg++ = program;
	if (option && *option) *arg++ = option;
	if (script) *arg++ = (char *)path;
	memcpy(arg, argv + 1, length(argv) * sizeof *argv);

	// Any other program, the linker included, is taken for Android's own, which must not load Termux's libraries.
	char *vars[length(env) + 2], **var = vars;
	for (; env && *env; env++)
		if (!starts(*env, "TERMUX_EXEC__PROC_SELF_EXE=") && (ours || !starts(*env, "LD_PRELOAD="))) *var++ = *env;
	snprintf(self, sizeof self, "TERMUX_EXEC__PROC_SELF_EXE=%s", path);
	if (ours) *var++ = self;
	*var = NULL;
	return syscall(SYS_execve, ours ? LINKER : program, args, vars);
}

// glibc's other exec functions do not go through the execve above.
int execv(const char *path, char *const *argv) { return execve(path, argv, environ); }

int execvp(const char *name, char *const *argv) {
	if (strchr(name, '/')) return execv(name, argv);
	for (const char *dirs = getenv("PATH"); dirs && *dirs; dirs += *dirs == ':') {
		char path[PATH_MAX];
		int size = strcspn(dirs, ":");
		snprintf(path, sizeof path, "%.*s/%s", size, dirs, name);
		if (access(path, X_OK) == 0) return execv(path, argv);
		dirs += size;
	}
	errno = ENOENT;
	return -1;
}
