package pairing

import "testing"

// Whatever is accepted as a code is the code that it prints as.
func FuzzCode(f *testing.F) {
	f.Add(NewCode([]byte("certificate")).String())
	f.Add("oOil ABCD-efgh jkmn-pqrs-tvwx")
	f.Fuzz(func(t *testing.T, typed string) {
		code, err := ParseCode(typed)
		if err != nil {
			return
		}
		if again, err := ParseCode(code.String()); err != nil || again != code {
			t.Errorf("%q is read as %v, and that as %v, %v", typed, code, again, err)
		}
	})
}
