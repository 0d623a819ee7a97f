//go:build unix

package fault

import (
	"fmt"
	"strings"
	"syscall"
)

const releasedSoakSchemas = `
p.Mirror: {properties: {n: integer}}
p.Original: {properties: {name: string}}
`

const soakSchemas = releasedSoakSchemas + `
p.Ordered: {properties: {n: integer}}
p.Latest: {orderBy: [n], properties: {n: integer!}}
p.Replica: {properties: {name: string}}
p.Feed: {type: record, properties: {id: string, version: integer, _deleted: boolean}}
`

// useReleased writes the package for the released binary, and gives the rest of its setup.
func (s *soak) useReleased(program string) setup {
	s.writePackage(s.engine.soakSchemas + releasedSoakSchemas)
	return setup{program: program, sections: fmt.Sprintf(releasedSoakTriggers, "dataset: shop, bucket: "+s.Bucket)}
}

// useCurrent does the same for this commit's.
func (s *soak) useCurrent() setup {
	s.writePackage(s.engine.soakSchemas + soakSchemas)
	return setup{sections: fmt.Sprintf(soakTriggers, "dataset: shop, reconcile: 4s, bucket: "+s.Bucket)}
}

// upgrade takes the changelog's steps under load: it deploys, and then replaces the workers one by one.
func (s *soak) upgrade() {
	current := s.useCurrent()
	var output strings.Builder
	deploy := s.command(current, "deploy")
	deploy.Stdout, deploy.Stderr = &output, &output
	s.send(s.perRound / 4)
	s.must(deploy.Start())
	deployed := make(chan error, 1)
	go func() { deployed <- deploy.Wait() }()
	s.Await("the deploy", func() bool {
		s.trickle()
		return len(deployed) > 0
	})
	if err := <-deployed; err != nil {
		s.t.Fatalf("depot deploy: %v\n%s", err, &output)
	}
	for _, one := range s.slots {
		s.send(s.perRound / 4)
		one.setup.program, one.setup.sections = current.program, current.sections
		s.replace(syscall.SIGTERM, one)()
	}
	s.upgraded, s.undrawn = true, nil
}
