package hardware

import (
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// Route is the way from one rank to another: through their NICs and the links, or through their node's memory.
//
// Its fields are in groups, as the compiler keeps a struct in registers only if it has at most four.
type Route struct {
	cluster *Cluster
	routeEnds
	Path Path
	routeData
}

type routeEnds struct {
	from, to int32
	rail     uint8
}

type routeData struct {
	GPUs  Ends
	Hits  Hits // of the data, within a node
	Fresh bool // it has just been written, so only the sender's cache has it
}

// Route joins two ranks. Between nodes each uses its nearest NIC, unless rail names another for both.
func (c *Cluster) Route(from, to int32, rail uint8) Route {
	return c.RouteOn(c.Path(from, to), from, to, rail)
}

// RouteOn is Route for a caller that knows the path.
func (c *Cluster) RouteOn(path Path, from, to int32, rail uint8) Route {
	return Route{cluster: c, routeEnds: routeEnds{from, to, rail}, Path: path}
}

func (r Route) nics() nic.Route {
	c, to := r.cluster, r.cluster.nodeOf[r.to]
	route := nic.Route{From: &c.NodeOf(r.from).NIC, To: &c.nodes[to].NIC, ToID: to, Rails: nic.Rails{Rail: r.rail, ToRail: r.rail}}
	if c.config.NICs > 1 && r.rail == 0 {
		route.Rail, route.ToRail = c.seatOf(r.from).nic, c.seatOf(r.to).nic
	}
	return route
}

// stripes is over how many NICs the data of a long message goes.
func (r Route) stripes(size int64) int64 {
	c := &r.cluster.config
	if c.NICs > 1 && c.StripeSize > 0 && size >= max(c.StripeSize, int64(c.NICs)) && r.Path == Network && r.GPUs == 0 {
		return int64(c.NICs)
	}
	return 1
}

// Free is the earliest that a packet with a payload could start.
func (r Route) Free() sim.Time {
	if r.Path == Network {
		return r.nics().Free()
	}
	return r.cluster.copiers[r.from].free
}

// Send queues a packet that is ready at a time not before now. It returns when its first byte leaves.
func (r Route) Send(p *nic.Packet, ready sim.Time) sim.Time {
	if r.Path == Network {
		return r.nics().Send(p, ready)
	}
	if r.GPUs != 0 && p.Kind == nic.Short {
		r.sendBetweenGPUs(p, ready)
		return ready
	}
	start, _ := r.copy(p, ready, 0, p.Bytes)
	return start
}

// Idle times a short message or a long one's data, with nothing else under way.
func (r Route) Idle(size int64, long bool) nic.Idle {
	c := r.cluster
	if r.GPUs != 0 {
		return r.idleOnGPU(size, long)
	}
	if r.Path != Network {
		return r.idleInMemory(size, long)
	}
	idle := c.network.Idle(c.nodeOf[r.from], c.nodeOf[r.to], size, long)
	if long {
		idle.Leave, idle.Wire = idle.Leave/sim.Time(r.stripes(size)), idle.Wire/sim.Time(r.stripes(size))
	}
	return idle
}

// Hops is how many links lie between the nodes of two ranks.
func (c *Cluster) Hops(from, to int32) int32 {
	return int32(c.fabric.Hops(c.nodeOf[from], c.nodeOf[to]))
}

// LargestMessage is the most bytes that the network's links can be simulated for in reasonable time.
func (c *Cluster) LargestMessage() int64 { return c.fabric.LargestTransfer() }

// Queueing is the cause of waiting at either end of a route on this path.
func (p Path) Queueing() observe.Cause {
	if p == Network {
		return observe.CauseNICQueue
	}
	return observe.CauseMemory
}

// Explain extends the trail of a short message or of a long one's data, whose last packet arrives at a time.
// What the idle route would not have taken was spent in shared links, or else in queues at its ends.
func (r Route) Explain(trail *observe.Trail, last *nic.Packet, size int64, arrival sim.Time, site observe.Site) *observe.Trail {
	if trail == nil {
		return nil
	}
	idle, inLinks := r.Idle(size, last.Kind == nic.Data), sim.Time(0)
	if r.Path == Network {
		inLinks = last.Contention()
	}
	unhindered := arrival - idle.Latency - idle.Wire
	trail = trail.Extend(r.Path.Queueing(), unhindered-inLinks, r.from, site)
	trail = trail.Extend(observe.CauseContention, unhindered, r.from, site)
	trail = trail.Extend(observe.CauseBandwidth, arrival-idle.Latency, r.from, site)
	return trail.Extend(observe.CauseLatency, arrival, r.from, site)
}

// ExplainLeaving extends the trail of a long message's data, whose last byte leaves at a time.
func (r Route) ExplainLeaving(trail *observe.Trail, size int64, left sim.Time, site observe.Site) *observe.Trail {
	if trail == nil {
		return nil
	}
	trail = trail.Extend(r.Path.Queueing(), left-r.Idle(size, true).Leave, r.from, site)
	return trail.Extend(observe.CauseBandwidth, left, r.from, site)
}
