package api

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
)

// cleanupWait is the most that releasing the sensors may take.
const cleanupWait = 2 * time.Second

type sensorList struct {
	Sensors []string `json:"sensors"`
}

// sensor returns the list of sensors, or one reading of the one that name picks.
func (c *Client) sensor(ctx context.Context, name string) (Result, error) {
	list, raw, err := runJSON(ctx, c, command{argv: []string{"termux-sensor", "-l"}, notOnPlay: true},
		func(l sensorList) bool { return l.Sensors != nil })
	if err != nil || name == "" {
		return Result{JSON: raw}, err
	}
	sensor, err := pickSensor(list.Sensors, name)
	if err != nil {
		return Result{}, err
	}
	if err := acquire(ctx, c.sensorBusy, "sensor service"); err != nil {
		return Result{}, err
	}
	defer func() { <-c.sensorBusy }()

	readCtx, cancel := context.WithTimeout(ctx, remaining(ctx)-min(cleanupWait, remaining(ctx)/3))
	defer cancel()
	raw, err = c.readSensor(readCtx, sensor)
	if err != nil {
		// A killed read leaves the sensor draining the battery, and the app then ignores the next read.
		// So the sensor is released even if the caller has cancelled.
		cleanCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(cleanupWait, remaining(ctx)))
		defer cancel()
		_, _ = c.run(cleanCtx, command{argv: []string{"termux-sensor", "-c"}}) // the read's error says more
	}
	return Result{JSON: raw}, err
}

// pickSensor takes the shortest name that contains the wanted one, as the app does: "accel" is then the
// accelerometer and not its uncalibrated variant.
func pickSensor(sensors []string, wanted string) (string, error) {
	matches := slices.DeleteFunc(slices.Clone(sensors), func(s string) bool {
		return !strings.Contains(strings.ToLower(s), strings.ToLower(wanted))
	})
	if len(matches) > 0 {
		return slices.MinFunc(matches, byLength), nil
	}
	if len(sensors) == 0 {
		return "", badInput("unknown sensor "+excerpt(wanted), "this phone lists none")
	}
	quoted := make([]string, len(sensors))
	for i, s := range sensors {
		quoted[i] = strconv.Quote(s)
	}
	return "", badInput("unknown sensor "+excerpt(wanted), "use all or part of one of: "+strings.Join(quoted, ", "))
}

func byLength(a, b string) int { return len(a) - len(b) }

func (c *Client) readSensor(ctx context.Context, sensor string) (json.RawMessage, error) {
	const fix = "some sensors report only on a change, or with Termux in the foreground; move the phone and try again"
	pattern := slices.MaxFunc(strings.Split(sensor, ","), byLength) // a comma would start another name
	// The app prints what it has after the delay, which is nothing if the sensor is slow to start.
	for _, delay := range []string{"200", "1500"} {
		cmd := command{argv: []string{"termux-sensor", "-s", pattern, "-n", "1", "-d", delay}, timeoutFix: fix}
		readings, _, err := runJSON(ctx, c, cmd, func(o object) bool { return o != nil })
		if err != nil {
			return nil, err
		}
		if reading, ok := readings[sensor]; ok {
			return json.Marshal(object{sensor: reading})
		}
	}
	return nil, &Error{Failed, "the sensor " + excerpt(sensor) + " gave no reading", fix}
}
