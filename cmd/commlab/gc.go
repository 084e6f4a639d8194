package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapGoal is the heap's size at which to collect next.
// Scripts make much garbage, and simulations little. Go's usual headroom, as
// much again as the live heap, would have a small run collect all the time and
// a large one take twice the memory that it needs.
func heapGoal(live, lastGoal uint64) uint64 {
	const perCore, mostCores, small, large, huge = 32 << 20, 16, 160 << 20, 512 << 20, 3 << 30
	least := perCore * uint64(min(runtime.GOMAXPROCS(0), mostCores))
	if live > huge {
		return live + live/16
	}
	headroom := live / 3
	if isGrowing := live > lastGoal-lastGoal/5; isGrowing && live < large {
		headroom = live // the last collection found little garbage
	}
	return max(live+least, min(3*live, small), live+headroom)
}

// paceCollector sets the headroom now and after each collection, unless the user has set GOGC.
func paceCollector(lastGoal uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(sample)
	const smallestHeap = 4 << 20 // that the percentage applies to
	live := max(sample[0].Value.Uint64()+sample[1].Value.Uint64(), smallestHeap)
	goal := heapGoal(live, lastGoal)
	debug.SetGCPercent(int(100 * (goal - live) / live))
	// Large objects are swept first. A cleanup would run only when all are, by when the heap has outgrown the percentage.
	runtime.SetFinalizer(new([33 << 10]byte), func(*[33 << 10]byte) { paceCollector(goal) })
}

func init() { paceCollector(0) }
