#!/bin/sh
# Stands in for the Termux:API command whose name it is called by. It takes the real command's flags, reads stdin
# where that does, and like it exits 0 when the app reports an error.
PATH=$PATH:/usr/bin:/bin
name=${0##*/}
phone=${0%/*}/.phone
read -r mode <"$phone/mode"

usage() {
	echo "$name: $1"
	exit 1
}

case $name in
termux-notification) flags=t:c:i: operands=0 ;;
termux-notification-remove) flags='' operands=1 ;;
termux-sms-list | termux-call-log) flags=l:o: operands=0 ;;
termux-sms-send) flags=n:s: operands=text ;;
termux-media-scan) flags=rv operands=text ;;
termux-toast) flags=sc:b:g: operands=text ;;
termux-tts-speak) flags=e:l:n:v:p:r:s: operands=text ;;
termux-clipboard-set) flags='' operands=text ;;
termux-share) flags=a:c:dt: operands=text ;;
termux-vibrate) flags=fd: operands=0 ;;
termux-location) flags=p:r: operands=0 ;;
termux-sensor) flags=acls:d:n: operands=0 ;;
termux-camera-photo) flags=c: operands=1 ;;
termux-torch | termux-open-url) flags='' operands=1 ;;
*) flags='' operands=0 ;;
esac

# One short write for each call, so that calls in parallel do not mix.
line=$name separator=$(printf '\037')
for arg; do line=$line$separator$arg; done
printf '%s\036%s\n' $$ "$line" >>"$phone/calls"

# Only termux-notification has long options, which getopts lacks.
while [ "$name" = termux-notification ] && [ $# != 0 ]; do
	case $1 in
	--ongoing | --alert-once) shift ;;
	-[tci] | --id | --priority | --button1 | --button1-action) shift 2 ;;
	*) usage "unrecognized option $1" ;;
	esac
done

provider=gps request=once sensor='' limit='' verb='' camera=0 recipient=''
while getopts ":$flags" option; do
	case $name:$option in
	*:[?:]) usage "illegal option -$OPTARG" ;;
	termux-location:p) provider=$OPTARG ;;
	termux-location:r) request=$OPTARG ;;
	termux-sensor:s) sensor=$OPTARG ;;
	termux-sensor:n | termux-sms-list:l | termux-call-log:l) limit=$OPTARG ;;
	termux-sms-send:n) recipient=$OPTARG ;;
	termux-sensor:[lc]) verb=$option ;;
	termux-camera-photo:c) camera=$OPTARG ;;
	termux-share:a) case $OPTARG in edit | send | view) ;; *) usage "unsupported action" ;; esac ;;
	esac
done
shift $((OPTIND - 1))
[ "$operands" = text ] || [ $# = "$operands" ] || usage "wrong number of arguments"

case $name in
termux-notification | termux-toast | termux-tts-speak | termux-clipboard-set | termux-share | termux-sms-send)
	[ $# != 0 ] || cat >"$phone/stdin.$$"
	;;
termux-open-url) mode=working ;; # needs no app
termux-camera-photo) : >>"$1" ;;
esac

# The real scripts wait on a child too, which a kill must reach.
# A test with a fake clock sets HANG_STATUS, and does the waiting itself.
hang() {
	[ -z "${HANG_STATUS-}" ] || exit "$HANG_STATUS"
	sleep 600 &
	echo $! >>"$phone/hung"
	wait
	exit 0
}

deny() {
	printf '{\n  "error": "Please grant the following permission to use this command: android.permission.%s"\n}\n' "$1"
	exit 0
}

# Prints the last $1 rows of this command's table as a JSON array. Like the app's, the newest comes last.
table() {
	printf '[\n%s\n]\n' "$(tail -n "$1" "$phone/rows.$name" | sed '$!s/$/,/')"
}

if [ -f "$phone/reply.$name" ]; then
	cat "$phone/reply.$name"
	exit 0
fi

case $mode:$name in
no-app:*) hang ;;
play:termux-location | play:termux-camera-* | play:termux-sensor | play:termux-torch | play:termux-wifi-* | \
	play:termux-sms-* | play:termux-call-log | play:termux-contact-list | play:termux-notification-list)
	echo 'Termux:API is not yet available on Google Play'
	exit 0
	;;
denied:termux-location) deny ACCESS_FINE_LOCATION ;;
denied:termux-camera-photo) deny CAMERA ;;
denied:termux-sms-list) deny READ_SMS ;;
denied:termux-sms-send) deny SEND_SMS ;;
denied:termux-call-log) deny READ_CALL_LOG ;;
denied:termux-contact-list) deny READ_CONTACTS ;;
denied:termux-notification-list) hang ;; # the app opens Android's settings, and never answers
stalled:termux-tts-speak | stalled:termux-camera-photo | stalled:termux-sms-*) hang ;;
esac

case $name in
termux-battery-status)
	printf '{\n  "health": "GOOD",\n  "plugged": "UNPLUGGED",\n  "status": "DISCHARGING",\n  "temperature": 28.5,\n  "percentage": 81\n}\n'
	;;
termux-wifi-connectioninfo)
	printf '{\n  "frequency_mhz": 5180,\n  "ip": "192.0.2.7",\n  "rssi": -52,\n  "ssid": "Home",\n  "supplicant_state": "COMPLETED"\n}\n'
	;;
termux-volume) printf '[\n  {\n    "stream": "music",\n    "volume": 7,\n    "max_volume": 15\n  }\n]\n' ;;
termux-sms-list | termux-call-log) table "${limit:-10}" ;;
termux-contact-list | termux-notification-list) table +1 ;;
termux-sms-send) [ -n "$recipient" ] || usage "no recipient number given" ;;
termux-clipboard-get) cat "$phone/clipboard" ;;
termux-clipboard-set) cat "$phone/stdin.$$" >"$phone/clipboard" ;;
termux-share) [ $# = 0 ] || [ -f "$1" ] || usage "$1 is not a file" ;;
termux-torch) [ "$1" = on ] || [ "$1" = off ] || usage "illegal parameter" ;;
termux-camera-info) echo '[{"id": "0", "facing": "back"}, {"id": "1", "facing": 2}, {"id": "3", "facing": "front"}]' ;;
termux-camera-photo)
	# The real script leaves the path unquoted, and the app is silent about a camera that fails.
	case $camera:$1 in *' '*) ;; [03]:*) cat "$phone/photo.jpg" >"$1" ;; esac
	;;
termux-location)
	age=12
	case $mode:$request:$provider in
	stalled:once:* | indoors:once:* | outdoors:once:network) hang ;;
	stalled:last:* | outdoors:last:*)
		echo '{"API_ERROR": "Failed to get location"}'
		exit 0
		;;
	*:last:*) age=600000 provider=network ;;
	esac
	printf '{\n  "latitude": 48.8584,\n  "longitude": 2.2945,\n  "accuracy": 20.0,\n  "elapsedMs": %s,\n  "provider": "%s"\n}\n' \
		$age "$provider"
	;;
termux-sensor)
	case $verb in
	l) echo '{"sensors": ["BMI160 Accelerometer Uncalibrated", "BMI160 Accelerometer", "Light, ambient", "Step Detector"]}' ;;
	c) echo 'Sensor cleanup successful!' ;;
	*)
		# The app has one writer: a second reader hears nothing.
		if [ "$mode" = stalled ] || [ -z "$limit" ] || ! mkdir "$phone/sensing" 2>/dev/null; then
			hang
		fi
		case $sensor in
		*Accelerometer*) printf '{\n  "%s": {\n    "values": [0.1, 0.2, 9.8]\n  }\n}\n' "$sensor" ;;
		*ambient) echo '{"Light, ambient": {"values": [120]}}' ;;
		Step*) echo '{}' ;;
		*) echo 'No valid sensors were registered!' ;;
		esac
		rmdir "$phone/sensing"
		;;
	esac
	;;
esac
