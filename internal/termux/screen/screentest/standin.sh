#!/bin/sh
# Stands in for the Android program whose name it is called by, or for an adb that is connected to this pretended phone.
PATH=$PATH:/usr/bin:/bin
name=${0##*/}
phone=${0%/*}/.screen

if [ "$name" = adb ]; then
	case $1:${3-} in
	devices:) printf 'List of devices attached\nlocalhost:40001\tdevice\n\n' ;;
	-s:exec-out) PATH=${0%/*}:$PATH sh -c "$4" 2>&1 || true ;;
	-s:shell) PATH=${0%/*}:$PATH sh -c "$4" ;;
	*) exit 1 ;;
	esac
	exit
fi

line=$name separator=$(printf '\037')
for arg; do line=$line$separator$arg; done
printf '%s\n' "$line" >>"$phone/calls"

if [ -f "$phone/script.$name" ]; then
	# shellcheck source=/dev/null
	. "$phone/script.$name"
fi

case $name in
uiautomator)
	# The misspelling is Android's.
	cat "$phone/window.xml"
	echo "UI hierchary dumped to: $2"
	;;
screencap) cat "$phone/screen.png" ;;
cmd) printf '%s\n' com.android.settings/.Settings org.example.notes/.Main "org.example.notes.sync/.Main\$Sync" org.example.chat/.Home ;;
input | am)
	[ "$name" = input ] || echo 'Starting: Intent { act=android.intent.action.MAIN }'
	[ ! -f "$phone/next.xml" ] || mv "$phone/next.xml" "$phone/window.xml"
	;;
esac
