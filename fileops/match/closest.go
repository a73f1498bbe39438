package match

import (
	"context"
	"slices"
	"strings"
)

// closest gives the index of the line of text at which old most nearly starts.
func closest(ctx context.Context, text string, old []string) (first int, ok bool) {
	old = old[:min(len(old), maxCompared)]
	indexes := map[string][]int{}
	for i, line := range old {
		line = strings.TrimSpace(line)
		if line != "" {
			indexes[line] = append(indexes[line], i)
		}
	}
	// Each line that is equal but for its indentation votes for a start. Only the last maxCompared starts can still gain.
	var votes [maxCompared]int
	best := 0
	for number, line := range linesOf(ctx, text) {
		votes[number%maxCompared] = 0
		line = strings.TrimSpace(line)
		for _, i := range indexes[line] {
			start := number - i
			if start < 0 {
				break
			}
			votes[start%maxCompared] += len(line)
			if votes[start%maxCompared] > best {
				best, first = votes[start%maxCompared], start
			}
		}
	}
	longest := slices.MaxFunc(old, func(a, b string) int { return len(strings.TrimSpace(a)) - len(strings.TrimSpace(b)) })
	if best > 3 { // More than a stray brace has matched.
		return first, true
	}
	if number, ok := mostAlike(ctx, text, strings.TrimSpace(longest)); ok {
		return max(0, number-slices.Index(old, longest)), true
	}
	return first, best > 0
}

// mostAlike gives the index of the line that shares the most pairs of bytes with want, if it has a third of them.
func mostAlike(ctx context.Context, text, want string) (index int, ok bool) {
	seenIn := make([]int32, 1<<16) // 0: not in want; otherwise one more than the last line that had the pair
	pairs := 0
	for i := 1; i < len(want); i++ {
		if pair := int(want[i-1])<<8 | int(want[i]); seenIn[pair] == 0 {
			seenIn[pair] = 1
			pairs++
		}
	}
	best, bestSize := 0, 0
	for lineIndex, line := range linesOf(ctx, text) {
		number := int32(lineIndex + 1)
		shared := 0
		for i := 1; i < len(line); i++ {
			if pair := int(line[i-1])<<8 | int(line[i]); seenIn[pair] != 0 && seenIn[pair] <= number {
				seenIn[pair] = number + 1
				shared++
			}
		}
		// Among lines that are much alike, the one that starts the same is the one that was meant.
		for i, bare := 0, strings.TrimSpace(line); i < min(len(bare), len(want)) && bare[i] == want[i]; i++ {
			shared++
		}
		if shared > best || shared == best && len(line) < bestSize {
			index, best, bestSize = lineIndex, shared, len(line)
		}
	}
	return index, best > 0 && best*3 >= pairs
}
