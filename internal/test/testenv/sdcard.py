"""A stand-in for Android's shared storage: python3 sdcard.py BACKING MOUNTPOINT.

As on a phone, it ignores case, modes and owners, has no links, and refuses to create or rename to a path
with a character that FAT forbids. Like Android, it does not check the name of a new folder.
It prints a line once it is mounted, and exits when its standard input closes.
"""
import errno
import os
import stat
import sys
import threading

from fusepy import FUSE, FuseOSError, Operations

backing, mountpoint = sys.argv[1:]
os.mkdir(backing + "/files")


def real(path):
    # libfuse renames a file that is deleted while open. A phone shows no such name.
    if os.path.basename(path).startswith(".fuse_hidden"):
        return os.path.join(backing, os.path.basename(path))
    found = backing + "/files"
    for name in filter(None, path.split("/")):
        if os.path.isdir(found) and not os.path.exists(os.path.join(found, name)):
            name = next((other for other in os.listdir(found) if other.lower() == name.lower()), name)
        found = os.path.join(found, name)
    return found


def new(path):
    if any(c < " " or c in '"*:<>?\\|\x7f' for c in path):
        raise FuseOSError(errno.EPERM)
    return real(path)


class SharedStorage(Operations):
    use_ns = True

    def init(self, _):
        print("mounted", flush=True)
        threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()

    def getattr(self, path, fh=None):
        info = os.lstat(real(path))
        fields = {key: getattr(info, key) for key in ("st_ino", "st_nlink", "st_size", "st_blocks", "st_uid", "st_gid")}
        times = {key: getattr(info, key + "_ns") for key in ("st_atime", "st_mtime", "st_ctime")}
        mode = stat.S_IFDIR | 0o770 if stat.S_ISDIR(info.st_mode) else stat.S_IFREG | 0o660
        return dict(fields, **times, st_mode=mode)

    def readdir(self, path, fh):
        return [(entry.name, {"st_ino": entry.inode()}, 0) for entry in os.scandir(real(path))]

    def statfs(self, path):
        info = os.statvfs(backing)
        return {key: getattr(info, key) for key in ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_namemax")}

    def rename(self, old, path):
        source, target = real(old), new(path)
        if source == target:  # only the case changes
            target = os.path.join(os.path.dirname(target), os.path.basename(path))
        os.rename(source, target)

    def create(self, path, mode, fi=None): return os.open(new(path), os.O_RDWR | os.O_CREAT, 0o600)
    def open(self, path, flags): return os.open(real(path), os.O_RDWR)
    def read(self, path, size, offset, fh): return os.pread(fh, size, offset)
    def write(self, path, data, offset, fh): return os.pwrite(fh, data, offset)
    def release(self, path, fh): os.close(fh)
    def truncate(self, path, length, fh=None): os.truncate(real(path), length)
    def mkdir(self, path, mode): os.mkdir(real(path))
    def rmdir(self, path): os.rmdir(real(path))
    def unlink(self, path): os.unlink(real(path))
    def utimens(self, path, times=None): os.utime(real(path), **({"ns": times} if times else {}))
    def chmod(self, path, mode): pass
    def chown(self, path, uid, gid): pass

    def refuse(self, *_): raise FuseOSError(errno.EPERM)
    link = symlink = mknod = refuse
    getxattr = listxattr = setxattr = removexattr = None


# Two spellings of a name are two entries to the kernel, so it must not cache what it knows of either.
FUSE(SharedStorage(), mountpoint, foreground=True, nothreads=True, encoding="utf-8", noexec=True, use_ino=True, big_writes=True,
     attr_timeout=0, entry_timeout=0)
