package filesync

import (
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestOnlyADisksRoundingMakesTwoTimesTheSame(t *testing.T) {
	exact := time.Date(2017, 6, 1, 12, 0, 1, 234_567_891, time.UTC)
	at := func(when time.Time) Version { return Version{Size: 1, Modified: when.UnixNano()} }
	for _, step := range []time.Duration{2 * time.Second, time.Second, 10 * time.Millisecond, time.Microsecond, 100} {
		down := exact.Truncate(step)
		for stored, want := range map[time.Time]bool{down: true, down.Add(step): true, down.Add(-2 * time.Second): false, down.Add(time.Hour): false} {
			if at(exact).Same(at(stored)) != want || at(stored).Same(at(exact)) != want {
				t.Errorf("with steps of %v, whether %v is the same should be %v", step, stored, want)
			}
		}
	}
	if at(exact).Same(at(exact.Add(time.Millisecond))) || at(exact).Same(Version{2, exact.UnixNano()}) {
		t.Error("an edit a moment later, or of another size, was missed")
	}
}

func TestATildeThatTheLaptopsShellExpandedMeansThePhonesHome(t *testing.T) {
	for homeIs, want := range map[error]string{fs.ErrNotExist: "/phone/notes", nil: "/Users/me/notes"} {
		got, err := Request{Path: "/Users/me/notes", Home: "/Users/me"}.Locate(
			func(string) (string, error) { return "/phone", nil },
			func(string) (Entry, error) { return Entry{}, homeIs })
		if got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

// recorder is a destination that notes what it is given.
type recorder struct {
	End
	got []string
}

func (r *recorder) Put(e Entry, content io.Reader) error {
	text, err := io.ReadAll(content)
	if err != nil {
		text = []byte(err.Error())
	}
	r.got = append(r.got, string(e.Name)+"="+string(text))
	return nil
}

func (r *recorder) Flush() ([]Entry, error) { return nil, nil }

func (r *recorder) Finish() (string, error) { return "", nil }

func serve(t *testing.T, end End) *Client {
	client := &Client{Dial: func() (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		server := &Server{End: end, Allowed: func() error { return nil }, Hint: error.Error}
		go func() { _ = server.Serve(t.Context(), far) }()
		return near, nil
	}}
	t.Cleanup(client.Close)
	return client
}

func TestAFileThatCannotBeReadToItsEndFailsAlone(t *testing.T) {
	end := &recorder{}
	client := serve(t, end)
	_ = client.Put(Entry{Name: "bad", Version: Version{Size: 9}}, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(fs.ErrInvalid)))
	_ = client.Put(Entry{Name: "good\xff", Version: Version{Size: 5}}, strings.NewReader("whole"))
	_, err := client.Flush()
	if got := strings.Join(end.got, " "); err != nil || got != "bad="+errShort.Error()+" good\xff=whole" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestThePhoneRefusesANameThatLeavesTheTop(t *testing.T) {
	end := &recorder{}
	client := serve(t, end)
	for _, name := range []Name{"..", "../x", "a/../../x", "/x", "", "a//b", "nul\x00"} {
		_ = client.Put(Entry{Name: name}, strings.NewReader(""))
		if _, err := client.Flush(); err == nil || IsBroken(err) || len(end.got) > 0 {
			t.Errorf("%q: got %q and %v", name, end.got, err)
		}
	}
}
