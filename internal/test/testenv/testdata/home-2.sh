#!/bin/sh
# Wrote home-2.tar.gz, which never changes. Its tokens and its key guard nothing.
#
#   unshare -rm home-2.sh PROGRAM_OF_07d0615 >home-2.tar.gz
#
# work/ and sdcard/ (another file system) have one change of each kind. original/ is how they were before.
# tokens/ has the named tokens and the certificate's pin.
set -eu
program=$1
mount -t tmpfs none /mnt
mkdir /mnt/usr /mnt/dev /mnt/proc /mnt/etc /mnt/tmp
for folder in usr dev proc etc; do mount --rbind /$folder /mnt/$folder; done
for folder in bin lib lib64; do ln -s usr/$folder /mnt/$folder; done
cp "$program" /mnt/termux-mcp
home=/data/data/com.termux/files/home
mkdir -p /mnt$home/sdcard
mount -t tmpfs none /mnt$home/sdcard
exec chroot /mnt env -i HOME=$home PATH=/usr/bin:/ MCP_HOST=127.0.0.1 MCP_PORT=18089 MCP_UNDO_BYTES=1M sh -eu <<'END'
exec 3>&1 >&2
cd
state=.local/state/termux-mcp
mkdir -p $state tokens original work/trip work/album work/guest sdcard/DCIM
echo test-only-token-of-format-2 >$state/token
chmod 600 $state/token
for name in written appended edited one two copied over moved Case deleted a b linked uploaded redone undone \
	trip/x trip/y album/p guest/own 'odd é%'; do
	echo "old $name" >"work/$name"
done
ln work/linked work/linked-too
ln -s written work/link
head -c 1500000 /dev/zero >work/large
echo photo >sdcard/DCIM/1.jpg
echo crossing >sdcard/DCIM/2.jpg
find work sdcard -type f -exec touch -d 2017-07-14T12:00:00Z {} +
cp -a work sdcard original

termux-mcp token add guest --folder work/guest | grep -oE '([0-9a-z]{4}-){5}[0-9a-z]{4}' | head -n 1 >tokens/guest
termux-mcp token add reader --folder work --read-only | grep -oE '([0-9a-z]{4}-){5}[0-9a-z]{4}' | head -n 1 >tokens/reader
termux-mcp serve </dev/null &
daemon=$!
curl -sS --retry 20 --retry-connrefused --retry-delay 1 -o /dev/null 127.0.0.1:$MCP_PORT/healthz
termux-mcp connect claude-desktop --tls </dev/null | grep -oE '[0-9a-f]{64}' | head -n 1 >tokens/pin

token=$(cat $state/token)
message() { printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}\n' "$1" "$2"; }
call() { message "$@" | curl -sS -H "X-API-Key: $token" -d @- 127.0.0.1:$MCP_PORT/mcp; echo; }
call write_file '{"path":"work/made/by/write","content":"new"}'
call write_file '{"path":"work/written","content":"new"}'
call write_file '{"path":"work/appended","content":"more","append":true}'
call write_file '{"path":"work/linked","content":"in place"}'
call write_file '{"path":"work/large","content":"over the budget, so the old one is in the trash"}'
call edit_file '{"path":"work/edited","edits":[{"old_text":"old","new_text":"new"}]}'
call edit_file '{"edits":[{"path":"work/one","old_text":"old","new_text":"1"},{"path":"work/two","old_text":"old","new_text":"2"}]}'
call copy_path '{"source":"work/album","destination":"work/album-copy"}'
call copy_path '{"source":"work/copied","destination":"work/over","overwrite":true}'
call move_path '{"source":"work/moved","destination":"work/album/moved"}'
call move_path '{"source":"work/Case","destination":"work/case"}'
call move_path '{"source":"sdcard/DCIM/2.jpg","destination":"work/2.jpg"}'
call delete_path '{"path":"work/deleted"}'
call delete_path '{"paths":["work/a","work/b","work/link","work/odd é%"]}'
call delete_path '{"path":"work/trip","recursive":true}'
call delete_path '{"path":"sdcard/DCIM/1.jpg"}'
echo new | curl -sS -H "X-API-Key: $token" -T - 127.0.0.1:$MCP_PORT/files$HOME/work/uploaded
call write_file '{"path":"work/undone","content":"new"}'
call undo '{"path":"work/undone"}'
call delete_path '{"path":"work/redone"}'
undo=$(call undo '{"path":"work/redone"}' | grep -oE ' change_id=[0-9a-z-]+' | cut -d = -f 2)
call undo "{\"change_id\":\"$undo\"}"

call run_command '{"command":"seq 3000; echo bad >&2; exit 3"}'
call run_command '{"command":"sleep 0.2; echo unread; exit 4","wait":0}'
call run_command '{"command":"echo on a terminal","pty":true}'
message run_command '{"command":"seq 4000; exit 5"}' | termux-mcp stdio
token=$(cat tokens/guest)
call write_file '{"path":"own","content":"by the guest"}'
token=wrong
call list_sessions '{}'
sleep 1
kill $daemon
wait
tar --format=posix --sort=name --pax-option=delete=atime,delete=ctime --owner=0 --group=0 --numeric-owner -c .local ./* | gzip -9n >&3
END
