#!/bin/sh
# The first process of the test machine. It runs each line of the console, a script in base64, and reports its exit code.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /data /sdcard /usr
ln -s /bin /usr/bin
mount -t proc -o hidepid=2 proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts
mount -t devpts pts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp
# Only a sync writes to the disks, however long a slow test takes.
echo 0 >/proc/sys/vm/dirty_writeback_centisecs
ip link set lo up
for module in /modules/*; do
	insmod "$module"
done
mount -t f2fs /dev/vda /data
echo 3600 >/sys/fs/f2fs/vda/cp_interval
mount -t exfat -o uid=10123,gid=10123 /dev/vdb /sdcard
mkdir -p /data/home /data/usr/tmp
[ -e /data/usr/bin ] || ln -s /bin /data/usr/bin
chown 10123:10123 /data/home /data/usr /data/usr/tmp
sync
stty raw -echo
echo '@@exit 0'
while read -r line; do
	echo "$line" | base64 -d >/script
	# Through a file, so that what the script leaves running cannot write into a later answer.
	rm -f /output
	sh -e /script >/output 2>&1 </dev/null
	code=$?
	cat /output
	echo "@@exit $code"
done
