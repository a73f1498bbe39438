package tools

import (
	"context"
	"encoding/json"
	"image"
	"slices"
	"strings"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/termux/api"
	"termux-mcp/internal/termux/info"
)

func phoneTools() []tool {
	return slices.Concat(inToolset(config.Device, deviceTools()), inToolset(config.Messages, messageTools()), inToolset(config.Screen, screenTools()))
}

func deviceTools() []tool {
	return []tool{
		define("device_info", reads, "Describe this device. Sections: "+strings.Join(info.Sections(), ", ")+".", (*Box).deviceInfo),
		define("device_get", senses, "Read from the phone through Termux:API: "+strings.Join(api.GetNames(), ", ")+".", (*Box).deviceGet),
		define("device_do", acts, "Act on the phone through Termux:API: "+strings.Join(api.DoNames(), ", ")+".", (*Box).deviceDo),
	}
}

type infoArgs struct {
	touchesNothing
	Section string `arg:"section?" doc:"Default all"`
}

type infoResult struct {
	info.Report
	extras
}

func (r *infoResult) payload() string {
	lines := []string{}
	for _, disk := range r.Storage {
		lines = append(lines, "storage "+rows([]info.Disk{disk}))
	}
	for _, address := range r.Addresses {
		lines = append(lines, "address "+address.Host+" "+address.Kind)
	}
	if r.Battery != nil {
		lines = append(lines, "battery "+string(r.Battery))
	}
	return joinLines(lines...)
}

func (b *Box) deviceInfo(ctx context.Context, a infoArgs) (infoResult, error) {
	ctx, cancel := b.withinWait(ctx)
	defer cancel()
	report, note, err := info.Source{Host: b.Host, Spawner: b.Spawner, API: b.Device}.Collect(ctx, a.Section)
	return infoResult{report, extras{Note: note}}, err
}

type getArgs struct {
	What string `arg:"what" ref:"One of the readings above"`
	Name string `arg:"name?" doc:"The sensor (none lists them), or the camera: back or front"`
}

func (a getArgs) touches(*Box) policy.Access {
	return policy.Access{Detail: a.What}
}

type getResult struct {
	What string          `json:"what" doc:"As it was asked for"`
	Path string          `json:"path,omitempty" doc:"Where a photo is kept"`
	Data json.RawMessage `json:"data,omitempty" text:"-" doc:"The reading, as Termux:API gives it"`
	Text *string         `json:"text,omitempty" text:"-" doc:"The clipboard"`
	binaryFields
	extras
}

func (r *getResult) payload() string {
	if r.Text != nil {
		return *r.Text
	}
	return string(r.Data)
}

func (b *Box) deviceGet(ctx context.Context, a getArgs) (getResult, error) {
	r, err := b.Device.Get(ctx, a.What, a.Name)
	result := getResult{What: a.What, Path: r.Path, Data: r.JSON, extras: extras{Note: r.Note}}
	switch {
	case err != nil:
	case r.Path != "":
		result.binaryFields, err = b.attachPicture(ctx, r.Path, 0, image.Rectangle{}, &result.extras)
	case r.JSON == nil:
		result.Text = &r.Text
	}
	return result, err
}

type doArgs struct {
	Action string `arg:"action" ref:"One of the actions above"`
	Text   string `arg:"text?" doc:"The message, clipboard text or URL"`
	Title  string `arg:"title?" ref:"For notify and share"`
	Path   path   `arg:"path?" doc:"A file to share"`
}

func (a doArgs) touches(*Box) policy.Access {
	return policy.Access{Detail: a.Action, Reads: a.Path.list()}
}

type doResult struct {
	Action string `json:"action" doc:"As it was asked for"`
	Done   bool   `json:"done" doc:"Termux:API took the request; the note says what it does not report"`
	extras
}

func (b *Box) deviceDo(ctx context.Context, a doArgs) (doResult, error) {
	note, err := b.Device.Do(ctx, a.Action, api.Args{Text: a.Text, Title: a.Title, Path: string(a.Path)})
	return doResult{a.Action, true, extras{Note: note}}, err
}
