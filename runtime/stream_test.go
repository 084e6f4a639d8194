package runtime

import (
	"testing"

	"pgregory.net/rapid"

	"commlab/mpi"
)

type oneOp Op

func (op *oneOp) Fill(s *Stream) bool {
	s.Add((*Op)(op))
	return false
}

func TestACallThatAPartialProgramNeverLeavesIsCounted(t *testing.T) {
	program := func(int) Program { return &oneOp{Call: Ssend, Size: 8} }
	r, err := Run(t.Context(), Job{Platform: idealPlatform(), Ranks: 1, Partial: true, Program: program})
	if err != nil {
		t.Fatal(err)
	}
	if calls := r.Ranks[0].Calls; len(calls) != 1 || calls[0].Count != 1 || calls[0].Bytes != 8 {
		t.Errorf("got %+v, want one call of 8 bytes", calls)
	}
}

// A folded loop fills a Receipt again in each pass.
func TestAReceiptHasItsLatestStatus(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := &statusLog{expected: rapid.SampledFrom([]int32{3, 100}).Draw(t, "receipts")}
		kinds := rapid.SampledFrom([]int64{6, mostDistinctStatuses, 1000}).Draw(t, "kinds")
		want := map[int32]mpi.Status{}
		for range rapid.SampledFrom([]int{0, 20, 200}).Draw(t, "fills") {
			index := rapid.Int32Range(0, log.expected-1).Draw(t, "index")
			want[index] = mpi.Status{Size: rapid.Int64Range(0, kinds-1).Draw(t, "size")}
			Receipt{log, index}.fill(want[index])
		}
		for index := range log.expected {
			status, isFilled := want[index]
			if got, ok := (Receipt{log, index}).Status(); ok != isFilled || got != status {
				t.Fatalf("receipt %d has %v, %v; want %v, %v", index, got, ok, status, isFilled)
			}
		}
	})
}
