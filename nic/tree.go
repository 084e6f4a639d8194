package nic

import (
	"commlab/internal/fabric"
	"commlab/internal/sim"
)

// TreeStream is the data of a collective that goes up a tree of switches and comes down again.
// All of its methods run between windows.
type TreeStream struct {
	network  *Network
	isLong   bool
	Start    sim.Time // when the last NIC has begun to send
	Duration sim.Time // the least that it takes from its first byte to its last
	bytes    int64
	loads    []fabric.TreeLoad
	results  []treeResult
}

type treeResult struct {
	packet   *Packet
	delay    sim.Time
	sequence uint64
}

// NewTreeStream begins a stream that moves at the rates for long messages, or at those for short ones.
func (w *Network) NewTreeStream(isLong bool) *TreeStream {
	return &TreeStream{network: w, isLong: isLong}
}

// Send books the NIC's time for its part, and returns when it begins.
func (s *TreeStream) Send(n *NIC, rail uint8, bytes int64, ready sim.Time) sim.Time {
	config := &s.network.config
	p := Packet{Bytes: bytes, wire: config.wireTime(bytes, bytes, s.isLong)}
	start, left := n.occupy(&n.rail(rail).out, &n.sending, &p, ready)
	s.Start, s.Duration, s.bytes = max(s.Start, start), max(s.Duration, left-start), max(s.bytes, config.wireBytes(bytes, s.isLong))
	return start
}

// Load puts bytes on a link, no more than some NIC sends.
func (s *TreeStream) Load(link int, bytes int64) {
	s.loads = append(s.loads, fabric.TreeLoad{Link: link, Bytes: s.network.config.wireBytes(bytes, s.isLong)})
}

// Receive has the NIC take in its result, which the switches and their links delay by some time.
func (s *TreeStream) Receive(n *NIC, rail uint8, result LongMessage, delay sim.Time) {
	p := &Packet{Receiver: result, Bytes: result.Size(), Kind: Short, rail: rail, to: n}
	if p.wire = s.network.config.wireTime(p.Bytes, p.Bytes, s.isLong); s.isLong {
		p.Kind = Data
	}
	n.sequence++
	s.results = append(s.results, treeResult{p, delay, n.sequence})
}

// Run sets the stream going. Once it is known when the last byte is through the links, it says so.
// The network must be settled again before the next window.
func (s *TreeStream) Run(through func(sim.Time)) {
	w := s.network
	emit := func(passage *fabric.Passage[Packet]) {
		for _, result := range s.results {
			node := result.packet.to.id
			passage.Payload, passage.Delay, passage.Src, passage.Dst, passage.Order = result.packet, result.delay, node, node, result.sequence
			w.emerge(passage)
		}
		if passage.HasTail {
			through(passage.Tail)
		}
	}
	if len(s.loads) == 0 {
		emit(&fabric.Passage[Packet]{Head: s.Start, Tail: s.Start.Plus(s.Duration), HasHead: true, HasTail: true})
		return
	}
	w.streams++
	order := sim.NewOrder(sim.FromHardware, 0, w.streams)
	w.links.InjectTree(&fabric.Transfer[Packet]{Start: s.Start, Order: uint64(order), Bytes: s.bytes, Duration: s.Duration}, s.loads, emit)
}
