// Package engines picks the dialect for an executor. It is the only package that knows them all.
package engines

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/internal/catalog"
)

// Connector makes engines that each serve up to concurrency transactions at once.
// loadAWS is called only by an executor that signs in with an AWS identity.
func Connector(concurrency int, loadAWS func(context.Context) (aws.Config, error)) func(*catalog.Executor) (dialect.Engine, error) {
	return func(executor *catalog.Executor) (dialect.Engine, error) {
		//exhaustive:ignore // An executor is never composite.
		switch executor.Type {
		case catalog.Postgres:
			return postgres.New(executor, postgres.Options{Concurrency: concurrency, AWS: loadAWS})
		case catalog.Snowflake:
			return snowflake.New(executor)
		default:
			return nil, fmt.Errorf("executor %s: there is no engine for %s", executor.Name, executor.Type)
		}
	}
}
