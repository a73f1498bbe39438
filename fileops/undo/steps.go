package undo

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"termux-mcp/fileops/lock"
)

// SaveSteps stores steps, or stores them again.
func (r *Record) SaveSteps(steps ...Step) error {
	out := bufio.NewWriterSize(r.file, min(len(steps), 128)<<9)
	encoder := json.NewEncoder(out)
	inside := r.store.dir + "/"
	for _, step := range steps {
		step.Kept = Path(strings.TrimPrefix(string(step.Kept), inside)) // so that the state folder can be moved
		if err := encoder.Encode(step); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Steps returns the steps of a change that can be taken back. One of format 1 has a single step.
func (s *Store) Steps(c Change) ([]Step, error) {
	r := Record{Change: c, store: s, number: numberOf(c.ID)}
	return r.steps(live)
}

func (r *Record) steps(suffix string) ([]Step, error) {
	if r.Steps == 0 {
		return []Step{r.onlyStep()}, nil
	}
	f, err := lock.OpenFile(r.name(suffix), os.O_RDONLY)
	if err != nil {
		return nil, ErrUnknown
	}
	defer f.Close()
	var steps []Step
	for line := range lines(f) {
		step := Step{N: -1}
		if json.Unmarshal(line, &step) != nil || step.N < 0 || step.N > len(steps) || !filepath.IsAbs(string(step.Path)) {
			continue
		}
		if step.Kept != "" && !filepath.IsAbs(string(step.Kept)) {
			step.Kept = Path(r.store.dir) + "/" + step.Kept
		}
		if step.N == len(steps) {
			steps = append(steps, step)
		}
		steps[step.N] = step
	}
	if len(steps) != r.Steps {
		return steps, errDamaged
	}
	return steps, nil
}

func (r *Record) onlyStep() Step {
	step := Step{
		Do: Put, Path: r.Path, From: r.From, Made: r.Made, Before: r.Before, After: r.After,
		Content: r.Content, Unsynced: r.Unsynced, Size: r.Size, Modified: r.Modified,
	}
	if r.Kept {
		step.Kept = Path(r.KeptPath())
	}
	switch {
	case r.Op == "append":
		step.Do = Append
	case r.Kept && r.After == "" && !r.Content:
		step.Do = Remove
	}
	return step
}
