package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/depot/depot/internal/yamldoc"
)

func (l loader) loadExecutors() error {
	for _, name := range slices.Sorted(maps.Keys(l.config.Executors)) {
		executor := *cmp.Or(l.config.Executors[name], &Executor{})
		executor.Name, executor.PrivateKeyFile = name, l.path(executor.PrivateKeyFile)
		problem := executor.problem()
		if problem != "" {
			return l.root.Key("executors").Key(name).Errorf("executor %s %s", name, problem)
		}
		l.executors[name] = &executor
		l.catalog.Executors = append(l.catalog.Executors, &executor)
	}
	return nil
}

func (e *Executor) problem() string {
	credentials := countSet(e.PrivateKeyFile, string(e.PrivateKey), string(e.Token), e.WorkloadIdentity)
	switch {
	case e.Type != Postgres && e.Type != Snowflake:
		return "needs a type: postgres or snowflake"
	case e.Type == Postgres && e.DSN == "":
		return "needs a dsn"
	case e.Type == Postgres && credentials+countSet(e.Account, e.User, e.Role, e.Warehouse, string(e.PrivateKeyPassphrase)) > 0:
		return "takes only dsn, password and iamAuth; the other keys are Snowflake's"
	case e.Type == Postgres:
		return ""
	case e.Password != "" || e.IAMAuth:
		return "takes no password or iamAuth: use privateKeyFile, privateKey, token or workloadIdentity"
	case e.PrivateKeyPassphrase != "" && e.PrivateKeyFile == "" && e.PrivateKey == "":
		return "has a privateKeyPassphrase, and so needs privateKeyFile or privateKey"
	case e.DSN == "" && (e.Account == "" || e.User == "" && e.WorkloadIdentity == ""):
		return "needs an account and a user"
	case credentials > 1 || e.DSN == "" && credentials == 0:
		return "needs exactly one of privateKeyFile, privateKey, token and workloadIdentity"
	}
	return ""
}

func countSet(values ...string) int {
	return len(slices.DeleteFunc(values, func(v string) bool { return v == "" }))
}

func (l loader) executor(name string, engine Engine, at yamldoc.Place) (*Executor, error) {
	executor := l.executors[name]
	switch {
	case executor == nil:
		return nil, at.Errorf("no executor is named %q%s", name, suggestKey(name, l.executors))
	case executor.Type != engine:
		return nil, at.Errorf("executor %s is for %s, and the location is %s", name, executor.Type, engine)
	}
	return executor, nil
}
