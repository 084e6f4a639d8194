package runtime

import (
	"fmt"
	"slices"

	"commlab/internal/fabric"
	"commlab/internal/hardware"
	"commlab/mpi"
)

// Faults is a job's faults, and how the library meets them.
type Faults struct {
	List  []hardware.Fault
	Hosts map[int]string // by place in the List: the name of a fault's node, in place of its Target
	mpi.FailurePolicy
}

// onNodes is the List, with the hosts found among the nodes that a job uses.
func (f *Faults) onNodes(topology fabric.Topology, nodeOf []int32) ([]hardware.Fault, error) {
	list := slices.Clone(f.List)
	for i := range list {
		host, isNamed := f.Hosts[i]
		if !isNamed {
			continue
		}
		name := hardware.FaultNames[list[i].Kind]
		nodes, err := fabric.NodesNamed(topology, []string{host})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if list[i].Target = nodes[0]; !slices.Contains(nodeOf, nodes[0]) {
			return nil, fmt.Errorf("%s names the host %q, which the job does not use; choose the job's hosts with placement", name, host)
		}
	}
	return list, nil
}

// Killed implements mpi.App.
func (r *rank) Killed(respawns bool) {
	r.endCall()
	r.current, r.program, r.extras().killedAt = currentCall{}, nil, r.process.CPU().Clock()
	clear(r.slots)
	clear(r.extra.windows)
	if r.extra.gpu != nil {
		r.extra.gpu.Stop()
	}
	if x := r.extras(); respawns {
		x.respawns++
		r.process.Observer().LeavePhase(r.process.CPU().Clock())
	} else {
		x.dead = true
		r.end()
	}
}

// Respawned implements mpi.App.
func (r *rank) Respawned() {
	r.tape.reset()
	r.extras().draws = 0
	r.next, r.freeSlots, r.slotCount = 0, nil, 0
	r.program = r.shard.run.job.Program(int(r.world.Rank))
}

// Respawns is how many times the rank has been killed and started again.
func (s *Stream) Respawns() int {
	if s.extra == nil {
		return 0
	}
	return s.extra.respawns
}

// Broken reports whether the rank knows that a group has lost a member, or has been revoked.
func (s *Stream) Broken(g *mpi.Group) bool { return !s.IsRelayed() && s.process.Broken(g) }

// Dead lists the group's ranks whose death the rank knows of.
func (s *Stream) Dead(g *mpi.Group) []int32 {
	if s.IsRelayed() {
		return nil
	}
	return s.process.Dead(g)
}

// Recovered is the world that the last Recover made, and the rank's number in it.
func (s *Stream) Recovered() (*mpi.Group, int32) {
	comm := s.process.Recovered()
	return comm.Group, comm.Rank
}
