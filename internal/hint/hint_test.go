package hint

import (
	"slices"
	"testing"
)

func TestChoose(t *testing.T) {
	known := []string{"block", "cyclic"}
	if i, err := Choose[int]("placement", "cyclic", known); i != 1 || err != nil {
		t.Errorf("got %d, %v", i, err)
	}
	const want = `unknown placement "cylic"; did you mean "cyclic"? (choose from block, cyclic)`
	if _, err := Choose[int]("placement", "cylic", known); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestRuns(t *testing.T) {
	if got, want := Runs([]int{0, 1, 2, 3, 7, 9, 10}), []string{"0-3", "7", "9-10"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
