package api

import (
	"reflect"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func TestAnOngoingNotificationIsShownUpdatedAndRemoved(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for _, text := range []string{"first", awkward} {
		if err := c.Show(t.Context(), Ongoing{ID: "job", Title: "Running", Text: text, Button: "Stop", Action: "'/a b' lock"}); err != nil {
			t.Fatal(err)
		}
		want := map[string]apitest.Notification{"job": {Title: "Running", Text: text, Button: "Stop", Action: "'/a b' lock", Ongoing: true}}
		if got := phone.Notifications(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if err := c.Remove(t.Context(), "job"); err != nil || len(phone.Notifications()) > 0 {
		t.Errorf("got %v, and %v remain", err, phone.Notifications())
	}
}
