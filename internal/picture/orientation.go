package picture

import "image"

// orientation is EXIF's number, 1 to 8, for how the stored pixels are turned; 0 is unknown.
type orientation int

// stored gives the stored pixels that become a part of the upright image.
func (o orientation) stored(part image.Rectangle, size image.Point) image.Rectangle {
	upright := o.apply(size)
	if o.mirrorsAcross() {
		part.Min.X, part.Max.X = upright.X-part.Max.X, upright.X-part.Min.X
	}
	if o.mirrorsDown() {
		part.Min.Y, part.Max.Y = upright.Y-part.Max.Y, upright.Y-part.Min.Y
	}
	return image.Rectangle{o.apply(part.Min), o.apply(part.Max)}
}

func (o orientation) mirrorsAcross() bool { return o == 2 || o == 3 || o == 6 || o == 7 }
func (o orientation) mirrorsDown() bool   { return o == 3 || o == 4 || o == 7 || o == 8 }

// apply returns the upright size of a stored one.
func (o orientation) apply(size image.Point) image.Point {
	if o >= 5 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// layout tells where in the upright image's Pix the first stored pixel goes, and how far the next
// one across and the next one down are from it.
func (o orientation) layout(upright *image.RGBA) (first, across, down int) {
	across, down = 4, upright.Stride
	if o.mirrorsAcross() {
		first, across = first+(upright.Rect.Dx()-1)*across, -across
	}
	if o.mirrorsDown() {
		first, down = first+(upright.Rect.Dy()-1)*down, -down
	}
	if o >= 5 {
		across, down = down, across
	}
	return first, across, down
}
