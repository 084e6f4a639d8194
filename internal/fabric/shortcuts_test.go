package fabric

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"commlab/internal/observe"
	"commlab/internal/sim"
)

// seen is all that Links tells.
type seen struct {
	passages         []Passage[int]
	holds            map[Port]sim.Time
	usage            []observe.LinkUse
	routed, detoured int64
}

// watch settles transfers up to a time, and counts the windows that the links ask for.
func watch(n *Network, takesShortcuts bool, until sim.Time, transfers []Transfer[int]) (s seen, windows int) {
	links := NewLinks[int](n)
	if s.holds = map[Port]sim.Time{}; !takesShortcuts {
		links.mayCoast, links.isPlain = false, false
	}
	if n.HoldsBack() {
		links.OnHold(func(p Port, held sim.Time) { s.holds[p] += held })
	}
	for i := range transfers {
		links.Inject(&transfers[i])
	}
	emit := func(p *Passage[int]) { s.passages = append(s.passages, *p) }
	for ; links.Next() < until; windows++ {
		links.Settle(min(links.Next()+sim.Microsecond, until), emit)
	}
	links.Settle(until, emit)
	s.usage = links.Usage()
	s.routed, s.detoured = links.Routed()
	return s, windows
}

func TestShortcutsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, nodes := drawNetwork(t)
		var transfers []Transfer[int]
		for i := range rapid.IntRange(1, 25).Draw(t, "transfers") {
			bytes := rapid.SampledFrom([]int64{0, 8, 9000, 65536, 300001, 3 << 20}).Draw(t, "bytes")
			duration := sim.AtRate(bytes, rapid.SampledFrom([]float64{3e8, 0.9999999e9, 1e9, 2e9}).Draw(t, "NIC"))
			transfers = append(transfers, Transfer[int]{
				Start: sim.Time(rapid.IntRange(0, 200).Draw(t, "start")) * quantumTime / 2, Order: uint64(i), Payload: &i,
				Src: rapid.Int32Range(0, nodes-1).Draw(t, "src"), Dst: rapid.Int32Range(0, nodes-1).Draw(t, "dst"),
				Bytes: bytes, Duration: duration, Intake: duration, PassesData: bytes == 0,
			})
		}
		until := rapid.SampledFrom([]sim.Time{sim.Millisecond, sim.End}).Draw(t, "until")
		got, _ := watch(n, true, until, transfers)
		if want, _ := watch(n, false, until, transfers); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}

func TestALoneFlowTakesTwoTurns(t *testing.T) {
	lone := []Transfer[int]{{Src: 0, Dst: 7, Bytes: 1000 * DefaultQuantum}}
	if _, windows := watch(line(true), true, sim.End, lone); windows != 2 {
		t.Errorf("got %d windows, want one for its head and one for its tail", windows)
	}
	if _, windows := watch(line(true), false, sim.End, lone); windows != 1000 {
		t.Errorf("got %d windows without coasting, want one for each quantum", windows)
	}
}
