package nic

import (
	"commlab/internal/fabric"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Network joins the NICs of one job through the fabric.
type Network struct {
	config    Config
	engine    *sim.Engine
	fabric    *fabric.Network
	links     *fabric.Links[Packet] // nil where there are none
	injected  []injections          // by shard, since the last Settle
	nics      []*NIC                // nil unless the links hold them back
	streams   uint64                // over trees, so far
	least     sim.Time              // the latency with which every packet travels
	gap       sim.Cost
	plainRate float64  // of short messages, if it is all that their time on the wire depends on
	slowNICs  SlowNICs // nil for none
	varies    bool     // some packets take longer, and wait out the rest on arrival
}

type injections struct {
	transfers []fabric.Transfer[Packet]
	_         [64]byte // keeps shards off each other's cache lines
}

// NewNetwork makes a network whose NICs are still to be attached.
func NewNetwork(config Config, engine *sim.Engine, f *fabric.Network) *Network {
	w := &Network{
		config: config, engine: engine, fabric: f, least: config.Lookahead(), gap: sim.NewCost(config.Gap, 0),
		varies: len(config.Latency) > 1 || len(config.LongLatency) > 0,
	}
	if len(config.Bandwidth) == 1 && config.PacketHeader == 0 {
		w.plainRate = config.Bandwidth.At(0)
	}
	if f.HasLinks() {
		w.links = fabric.NewLinks[Packet](f)
		w.injected = make([]injections, engine.Shards())
	}
	if f.HoldsBack() {
		w.nics = make([]*NIC, f.Nodes())
		w.links.OnHold(w.holdBack)
	}
	return w
}

// Attach makes n the NIC of one of the job's nodes.
func (w *Network) Attach(n *NIC, node int32) {
	*n = NIC{network: w, shard: w.engine.ShardOf(node), id: node}
	if w.nics != nil {
		w.nics[node] = n
	}
}

func (w *Network) delay(from, to int32) sim.Time {
	if w.links == nil {
		return w.least
	}
	return w.least.Plus(w.fabric.Delay(from, to))
}

func (w *Network) excessLatency(p *Packet) sim.Time {
	if p.Bulk {
		return 0
	}
	if p.Kind == Data {
		return w.config.LatencyOf(p.Receiver.(LongMessage).Size(), true) - w.least
	}
	return w.config.LatencyOf(p.Bytes, false) - w.least
}

// carry takes a packet whose first and last bytes leave one of a NIC's rails at two times.
func (w *Network) carry(n *NIC, rail uint8, to int32, p *Packet, start, left sim.Time) {
	n.sequence++
	p.brief = p.wire < w.least/2
	if w.links == nil || p.Kind == Control {
		delay := w.delay(n.id, to)
		p.tail = left.Plus(delay)
		n.shard.Schedule(to, start.Plus(delay), arrivalOrder(n.id, to, n.sequence), (*head)(p))
		return
	}
	in := &w.injected[n.shard.Index()]
	// A lone shard need not keep a whole window's transfers twice. Data may still get a Watcher.
	if len(in.transfers) >= manyTransfers && len(w.injected) == 1 && p.Kind != Data {
		w.inject(in)
	}
	in.transfers = append(in.transfers, fabric.Transfer[Packet]{})
	t := &in.transfers[len(in.transfers)-1]
	t.Start, t.Duration, t.Order, t.Payload = start, left-start, uint64(sim.NewOrder(sim.FromNetwork, n.id, n.sequence)), p
	t.Src, t.Dst, t.SrcRail, t.DstRail, t.IsBulk = n.id, to, rail, p.rail, p.Bulk
	if p.Kind != Header {
		t.Bytes = w.config.wireBytes(p.Bytes, p.Kind == Data)
	}
	if t.Intake = t.Duration; w.nics != nil {
		t.Gap, t.Intake, t.Ordered, t.PassesData = w.gap.At(p.Bytes), p.wire, p.Kind.Ordered(), p.Kind == Header
	}
}

const manyTransfers = 256

func (w *Network) inject(in *injections) {
	for i := range in.transfers {
		w.links.Inject(&in.transfers[i])
	}
	in.transfers = in.transfers[:0]
}

// Settle moves the packets of the last window through the links, and returns
// when the links next need a window. It runs between windows.
func (w *Network) Settle() sim.Time {
	if w.links == nil {
		return sim.Never
	}
	for i := range w.injected {
		w.inject(&w.injected[i])
	}
	until := w.engine.Horizon()
	if w.least == 0 {
		until++ // the window was a single instant
	}
	w.links.Settle(until, w.emerge)
	return w.links.Next()
}

func (w *Network) emerge(passage *fabric.Passage[Packet]) {
	p, to := passage.Payload, passage.Dst
	delay, order := w.least.Plus(passage.Delay), arrivalOrder(passage.Src, to, passage.Order)
	shard := w.engine.ShardOf(to)
	p.inLinks = passage.Waited
	if !passage.HasHead {
		// Head and tail share an Order, so they must not share a time.
		shard.Schedule(to, max(passage.Tail.Plus(delay), p.tail), order, (*tail)(p))
		return
	}
	p.partial = !passage.HasTail
	p.tail = passage.Head.Plus(delay) + 1
	if passage.HasTail {
		p.tail = passage.Tail.Plus(delay)
	}
	shard.Schedule(to, passage.Head.Plus(delay), order, (*head)(p))
}

// Usage is what each link has carried.
func (w *Network) Usage() []observe.LinkUse {
	if w.links == nil {
		return nil
	}
	return w.links.Usage()
}

// Routed is the bytes that have crossed links between two nodes, and those of them that left the minimal route.
func (w *Network) Routed() (bytes, detoured int64) {
	if w.links == nil {
		return 0, 0
	}
	return w.links.Routed()
}
