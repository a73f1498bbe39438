package search

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxCacheBytes bounds one automaton. Past it the states are dropped and built again as needed.
const maxCacheBytes = 1 << 20

// A state is its offset in dfa.ascii.
type state int32

const (
	unknown   state = 0
	matched   state = -1
	stopped   state = -2 // the context has ended
	lineStart state = utf8.RuneSelf
	endOfLine rune  = -1
)

// dfa tells whether a line matches, and builds its states as the text calls for them. Package regexp is many times
// slower, cannot be interrupted, and cannot go on from one piece of a huge line to the next.
type dfa struct {
	ctx   context.Context
	prog  *syntax.Prog
	ascii []state        // the next state, at state + byte
	wide  map[edge]state // the same beyond ASCII
	// A state's key is the wordClass of the last character, followed by the instructions that wait for the next one.
	keys  []string
	ids   map[string]state
	bytes int

	seen         []bool
	stack, ahead []uint32
	key          []byte
}

type edge struct {
	from state
	r    rune
}

func newDFA(ctx context.Context, prog *syntax.Prog) *dfa {
	d := &dfa{ctx: ctx, prog: prog, seen: make([]bool, len(prog.Inst)), wide: map[edge]state{}, ids: map[string]state{}}
	d.reset()
	return d
}

func (d *dfa) reset() {
	clear(d.wide)
	clear(d.ids)
	d.ascii, d.keys, d.bytes = d.ascii[:0], d.keys[:0], 0
	d.intern(nil)          // unknown
	d.intern([]byte{'\n'}) // lineStart
}

func (d *dfa) intern(key []byte) state {
	s, ok := d.ids[string(key)]
	if !ok {
		s = state(len(d.ascii))
		d.ascii = append(d.ascii, make([]state, utf8.RuneSelf)...)
		d.keys = append(d.keys, string(key))
		d.ids[d.keys[len(d.keys)-1]] = s
		d.bytes += 4*utf8.RuneSelf + len(key)
	}
	return s
}

// run goes on from s through b, which holds whole characters of one line and, if last, its end.
// It returns matched and where the earliest match ends, or else the state to go on from.
func (d *dfa) run(s state, b []byte, last bool) (state, int) {
	table := d.ascii
	for i := 0; i < len(b); {
		c := b[i]
		if c < utf8.RuneSelf {
			if next := table[int(s)+int(c)]; next > 0 {
				s = next
				i++
				continue
			}
		}
		r, size := utf8.DecodeRune(b[i:])
		if s = d.step(s, r); s < 0 {
			return s, i
		}
		table = d.ascii
		i += size
	}
	if last {
		s = d.step(s, endOfLine)
	}
	return s, len(b)
}

func (d *dfa) step(s state, r rune) state {
	column := r
	if r == endOfLine {
		column = '\n' // This column is free, as no line holds a line feed.
	}
	var next state
	if column < utf8.RuneSelf {
		next = d.ascii[int(s)+int(column)]
	} else {
		next = d.wide[edge{s, r}]
	}
	if next != unknown {
		return next
	}
	if d.ctx.Err() != nil {
		return stopped
	}
	key := d.keys[s/utf8.RuneSelf]
	if d.bytes > maxCacheBytes {
		d.reset()
		s = d.intern([]byte(key))
	}
	next = d.computeNext(key, r)
	if column < utf8.RuneSelf {
		d.ascii[int(s)+int(column)] = next
	} else {
		d.wide[edge{s, r}] = next
		d.bytes += 24
	}
	return next
}

// computeNext works out the state after r. Assertions such as \b and $ need the character after them,
// so a match shows one step late.
func (d *dfa) computeNext(key string, r rune) state {
	before := rune(key[0])
	if before == '\n' {
		before = -1
	}
	assertions := syntax.EmptyOpContext(before, r)
	clear(d.seen)
	d.stack, d.ahead = append(d.stack[:0], uint32(d.prog.Start)), d.ahead[:0]
	for i := 1; i < len(key); i += 4 {
		d.stack = append(d.stack, binary.BigEndian.Uint32([]byte(key[i:i+4])))
	}
	for len(d.stack) > 0 {
		pc := d.stack[len(d.stack)-1]
		d.stack = d.stack[:len(d.stack)-1]
		if d.seen[pc] {
			continue
		}
		d.seen[pc] = true
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			d.stack = append(d.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			d.stack = append(d.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^assertions == 0 {
				d.stack = append(d.stack, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				d.ahead = append(d.ahead, inst.Out)
			}
		}
	}
	slices.Sort(d.ahead)
	d.key = append(d.key[:0], wordClass(r))
	for _, pc := range slices.Compact(d.ahead) {
		d.key = binary.BigEndian.AppendUint32(d.key, pc)
	}
	return d.intern(d.key)
}

// wordClass maps r to one word character or one other character, which is all that \b tells apart.
func wordClass(r rune) byte {
	if syntax.IsWordChar(r) {
		return 'a'
	}
	return ' '
}
