package builtins

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const askingApp = `
def len_(list):
    list.append(list.pop(0))

def app(comm):
    if comm.rank > 0:
        comm.compute(comm.rank * 7 %% 5 * 20 * us)
        return comm.send(0, comm.rank %% 3 * 20 * KiB)
    q = [comm.irecv(source) for source in range(1, comm.size)]
    seen = []
    for i in range(12):
%s
    for request in q:
        if request:
            comm.wait(request)
    return str(seen)

r = run(app, machine(%q), ranks = 41)
print(r.time, r.returns[0], list(r.calls()), list(r.overlap()))
`

var askingStatements = []string{
	"seen.append(comm.waitany(LIST))",
	"seen.append(comm.testany(LIST))",
	"seen.append(comm.testsome(LIST))",
	"seen.append(comm.testall(LIST))",
	"seen.append(comm.waitsome(LIST) if i > 8 else None)",
	"comm.compute(5 * us)",
	"comm.sendrecv(0, 8, source = 0)",
	"comm.iprobe()",
	"seen.append(comm.test(q[i]) if q[i] else None)",
	"comm.wait(q[-i]) if q[-i] else None",
	"q.append(comm.isend(PROC_NULL, 8))",
	"q += [q[i]]",
	"q[i], q[-1] = q[-1], q[i]",
	"q[i] = None if q[i] and q[i].status else q[i]",
	"q.insert(0, q.pop())",
	"len_(q)",
	"len = len_; len(q)",
	"other = q; other.append(other.pop(0))",
	"q = [request for request in q[::-1]]",
}

// A tuple is read anew in every call.
func TestAskingAboutAListAgainGivesWhatReadingItAnewDoes(t *testing.T) {
	check := func(t rapid.TB, machine string, statements ...string) {
		script := fmt.Sprintf(askingApp, "        "+strings.Join(statements, "\n        "), machine)
		got, want := transcript(strings.ReplaceAll(script, "LIST", "q"), 1), transcript(strings.ReplaceAll(script, "LIST", "tuple(q)"), 1)
		if got != want || strings.Contains(got, "Traceback") {
			t.Fatalf("%s\ngave\n%s\nwant\n%s", script, got, want)
		}
	}
	for _, statement := range askingStatements {
		check(t, "myrinet", askingStatements[0], statement)
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, rapid.SampledFrom([]string{"ideal", "myrinet", "slingshot"}).Draw(t, "machine"), rapid.SliceOfN(rapid.SampledFrom(askingStatements), 1, 4).Draw(t, "statements")...)
	})
}
