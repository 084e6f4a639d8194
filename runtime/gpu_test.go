package runtime_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"testing"

	"commlab/coll/nccl"
	"commlab/internal/machine"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/runtime"
)

// randomKernels is the same random program on every rank, but for the lengths of its computes.
type randomKernels uint64

func (seed randomKernels) Fill(s *runtime.Stream) bool {
	random, ranks, rank := rand.New(rand.NewPCG(uint64(seed), 0)), s.World().Size, int32(s.Rank())
	for event := range int32(12) {
		op := runtime.Op{Tag: random.Int32N(3), Size: 1 << random.IntN(27), Detail: new(runtime.Detail)}
		switch choice := random.IntN(len(nccl.Collectives) + 3); choice {
		case 0:
			op.Call, op.Duration = runtime.KernelCompute, sim.Time(1+rank%5)*100*sim.Microsecond
		case 1:
			op.Call, op.Tag, op.Peer, op.Source = runtime.KernelSendrecv, 0, (rank+9)%ranks, (rank+9*ranks-9)%ranks
		case 2:
			s.Add(&runtime.Op{Call: runtime.EventRecord, Tag: random.Int32N(3), Slot: event})
			op.Call, op.Slot = runtime.StreamWait, event
		default:
			kind := nccl.Collectives[choice-3]
			if op.Call = runtime.KernelCall(kind); kind.Rooted() {
				op.Peer = random.Int32N(ranks)
			}
		}
		s.Add(&op)
	}
	return false
}

func TestKernelsEndAlikeOnAnyNumberOfCores(t *testing.T) {
	for seed := range randomKernels(24) {
		m, err := machine.Preset([]string{"dgx_a100", "dgx_h100", "frontier"}[seed%3])
		if err == nil && seed%6 == 1 {
			m, err = m.With(machine.Setting{Name: "collectives", Value: machine.Word("switch")})
		}
		if err != nil {
			t.Fatal(err)
		}
		var results [2]*runtime.Result
		for i, cores := range []int{1, 3} {
			job := runtime.Job{
				Platform: m.Platform(), Ranks: 1 + int(seed)*7%48, Placement: runtime.Placement{Order: runtime.Order(seed / 3 % 3)}, Cores: cores, MinShardRanks: 1,
				Program: func(int) runtime.Program { return seed }, Record: runtime.Record{Options: observe.Options{Events: true}},
			}
			if results[i], err = runtime.Run(context.Background(), job); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		for rank, one := range results[0].Ranks {
			if other := results[1].Ranks[rank]; one.Times != other.Times || *one.GPU != *other.GPU || !reflect.DeepEqual(one.Details.Kernels, other.Details.Kernels) {
				t.Fatalf("seed %d: rank %d depends on the cores", seed, rank)
			}
			if trail := one.Details.Trail; trail.End != one.Total() {
				t.Errorf("seed %d: rank %d ends at %v, and its critical path at %v", seed, rank, one.Total(), trail.End)
			}
			ends := map[int32]sim.Time{}
			for _, k := range one.Details.Kernels {
				if k.Start < ends[k.Stream] || k.End > one.Total() {
					t.Errorf("seed %d: rank %d runs %+v out of order", seed, rank, k)
				}
				ends[k.Stream] = k.End
			}
		}
	}
}
