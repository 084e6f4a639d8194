package trace

import (
	"reflect"
	"testing"
)

// checkKeptCalls compares the calls that a run gets with those in the files.
func checkKeptCalls(t testing.TB, trace *Trace) {
	t.Helper()
	for rank := range trace.Ranks() {
		kept, file := trace.openForRun(rank), trace.open(rank)
		for more := true; more; {
			var got, want call
			moreKept, _ := kept.next(&got)
			if more, _ = file.next(&want); moreKept != more || more && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s was kept as %+v, want %+v", file.at(), got, want)
			}
		}
	}
}

func TestKeptCallsAreThoseOfTheFiles(t *testing.T) {
	trace, err := OpenRecording(t.Context(), "testdata/version1.trace")
	if err != nil || trace.ranks[0].kept == nil {
		t.Fatalf("the calls were not kept: %v", err)
	}
	checkKeptCalls(t, trace)
	fromMemory, err := play(trace, asRecorded)
	if err != nil {
		t.Fatal(err)
	}
	for rank := range trace.ranks {
		trace.ranks[rank].kept = nil
	}
	if fromDisk, err := play(trace, asRecorded); err != nil || fromDisk.Time != fromMemory.Time || fromDisk.Bytes != fromMemory.Bytes {
		t.Errorf("from disk: %+v, %v; from memory: %+v", fromDisk, err, fromMemory)
	}
}

func TestARankWithTooManyCallsIsNotKept(t *testing.T) {
	k := keeper{share: 100}
	for _, calls := range []int{1000, 3, 1000} {
		for range calls {
			k.add(&call{verb: send, size: 8})
		}
		if size := len(k.bytes); (k.endRank() != nil) != (calls == 3) || size > 2*k.share {
			t.Errorf("%d calls took %d bytes, or were wrongly kept or dropped", calls, size)
		}
	}
}
