package filesync

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Server is the phone's side of one sync.
type Server struct {
	End
	Root    string
	Allowed func() error       // asked before each request but a put, which changes nothing before the flush
	Hint    func(error) string // what to do about the error that ends the sync, if that is known
	Failed  bool               // some file has failed

	notes []Entry // from a flush that the laptop did not ask for
}

// Serve answers a Client until it finishes. If the error is Broken, the sync can go on with another connection.
func (v *Server) Serve(ctx context.Context, conn io.ReadWriteCloser) error {
	s := newStream(conn)
	defer s.Close()
	defer context.AfterFunc(ctx, func() { s.Close() })()
	var request message
	err := s.write(message{Root: Name(v.Root)})
	for err == nil && request.Op != "finish" {
		if request, err = s.read(); err == nil {
			err = v.answer(s, request)
		}
	}
	if IsBroken(err) && v.Allowed() == nil {
		// What has arrived whole is kept. What fails will be sent again, and reported then.
		reports, _ := v.Flush()
		v.notes = append(v.notes, slices.DeleteFunc(reports, func(e Entry) bool { return e.Note == "" })...)
	} else if err != nil && !IsBroken(err) {
		_ = s.write(message{Error: strings.TrimSpace(err.Error() + "\n" + v.Hint(err))}) // The laptop may have gone.
	}
	_ = s.out.Flush()
	return err
}

func (v *Server) answer(s *stream, request message) (err error) {
	if len(request.Entries) > Batch || slices.ContainsFunc(request.Entries, func(e Entry) bool { return !e.Name.Valid() }) {
		return fmt.Errorf("a request takes at most %d names, each below the top of the sync", Batch)
	}
	if request.Op == "put" {
		return s.readFile(request, v.Put)
	}
	if err := v.Allowed(); err != nil {
		return err
	}
	var answer message
	switch request.Op {
	case "list":
		err = v.List(request.Exclude, func(e Entry) (err error) {
			if answer.Entries = append(answer.Entries, e); len(answer.Entries) == Batch {
				err = s.write(message{Entries: answer.Entries, More: true})
				answer.Entries = answer.Entries[:0]
			}
			return err
		})
	case "send":
		return v.Send(request.Entries, s.writeFile)
	case "look":
		answer.Entries, err = v.Look(request.Entries)
	case "flush":
		answer.Entries, err = v.Flush()
		answer.Entries, v.notes = append(answer.Entries, v.notes...), nil
	case "finish":
	default:
		err = fmt.Errorf("this version of termux-mcp does not know the request %.40q", request.Op)
	}
	if err != nil {
		return err
	}
	v.Failed = v.Failed || slices.ContainsFunc(answer.Entries, func(e Entry) bool { return e.Problem != "" })
	answer.ChangeID, _ = v.Finish() // On the phone, Finish only returns the id.
	return s.write(answer)
}
