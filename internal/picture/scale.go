package picture

import (
	"image"
	"image/draw"
	"math"
)

// fit returns size shrunk, if need be, to at most side pixels each way.
func fit(size image.Point, side int) image.Point {
	longest := max(size.X, size.Y)
	if longest <= side {
		return size
	}
	return image.Pt(max(1, (size.X*side+longest/2)/longest), max(1, (size.Y*side+longest/2)/longest))
}

// taps are the weights that neighbouring source pixels have in one scaled pixel.
type taps struct {
	first   int
	weights []float32
}

// newTaps uses Catmull-Rom, which keeps text sharp. From a factor of three on, the mean of the
// covered area looks as good for a quarter of the work.
func newTaps(from, to int) []taps {
	scale := float64(from) / float64(to)
	reach, weigh := 2*scale, func(d float64) float64 {
		d /= scale
		if d < 1 {
			return (1.5*d-2.5)*d*d + 1
		}
		return ((-0.5*d+2.5)*d-4)*d + 2
	}
	if scale >= 3 || from == to {
		reach, weigh = (scale+1)/2, func(d float64) float64 { return min(1, (scale+1)/2-d) }
	}
	all := make([]taps, to)
	for i := range all {
		centre := (float64(i)+0.5)*scale - 0.5
		first := max(0, int(math.Floor(centre-reach))+1)
		weights := make([]float32, min(from, int(math.Ceil(centre+reach)))-first)
		var sum float32
		for j := range weights {
			weights[j] = float32(weigh(math.Abs(float64(first+j) - centre)))
			sum += weights[j]
		}
		for j := range weights {
			weights[j] /= sum
		}
		all[i] = taps{first, weights}
	}
	return all
}

// openRows is more than the scaled rows that one source row contributes to.
const openRows = 6

// scaler shrinks and turns an image as its rows arrive. Beside the result it holds only a few rows.
type scaler struct {
	part         image.Rectangle // of the source
	out          *image.RGBA
	orientation  orientation
	across, down []taps
	row          *image.RGBA // the current source row
	narrow       []float32   // the same, scaled across
	sums         [openRows][]float32
	read, done   int // rows of the part, negative above it; scaled rows
}

func newScaler(part image.Rectangle, to image.Point, o orientation) *scaler {
	from := part.Size()
	s := &scaler{
		part: part, read: -part.Min.Y,
		out: image.NewRGBA(image.Rectangle{Max: o.apply(to)}), orientation: o,
		across: newTaps(from.X, to.X), down: newTaps(from.Y, to.Y),
		row: image.NewRGBA(image.Rect(0, 0, from.X, 1)), narrow: make([]float32, 4*to.X),
	}
	for i := range s.sums {
		s.sums[i] = make([]float32, 4*to.X)
	}
	return s
}

// add takes img's rows from 0 on as the next ones. What img does not cover is transparent.
func (s *scaler) add(img image.Image, rows int) {
	for y := range rows {
		if s.read < 0 || s.read >= s.part.Dy() {
			s.read++
			continue
		}
		clear(s.row.Pix)
		draw.Draw(s.row, s.row.Rect, img, image.Pt(s.part.Min.X, y), draw.Src)
		s.scaleAcross()
		for i := s.done; i < len(s.down) && s.down[i].first <= s.read; i++ {
			t, sum := s.down[i], s.sums[i%openRows]
			weight := t.weights[s.read-t.first]
			for x, v := range s.narrow {
				sum[x] += weight * v
			}
			if s.read == t.first+len(t.weights)-1 {
				s.finishRow(sum)
			}
		}
		s.read++
	}
}

func (s *scaler) scaleAcross() {
	for x, t := range s.across {
		var r, g, b, a float32
		pix := s.row.Pix[4*t.first:]
		for i, w := range t.weights {
			p := pix[4*i : 4*i+4 : 4*i+4]
			r += w * float32(p[0])
			g += w * float32(p[1])
			b += w * float32(p[2])
			a += w * float32(p[3])
		}
		n := s.narrow[4*x : 4*x+4 : 4*x+4]
		n[0], n[1], n[2], n[3] = r, g, b, a
	}
}

func (s *scaler) finishRow(sum []float32) {
	at, across, down := s.orientation.layout(s.out)
	at += s.done * down
	for x := 0; x < len(sum); x, at = x+4, at+across {
		alpha := clamp(sum[x+3], 255)
		p := s.out.Pix[at : at+4 : at+4]
		p[0], p[1], p[2], p[3] = clamp(sum[x], alpha), clamp(sum[x+1], alpha), clamp(sum[x+2], alpha), alpha
	}
	clear(sum)
	s.done++
}

func clamp(v float32, most byte) byte { return byte(max(0, min(int32(v+0.5), int32(most)))) }
