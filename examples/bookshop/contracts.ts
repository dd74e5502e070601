// The variables that each service reads. The services can import this file too, and read them with the same types.

import { Downward, Environment, Literal, Secret } from "@konfig.ts/env"

export const databaseLogin = Secret.define({
  name: "database-login",
  namespace: "bookshop",
  env: { username: "POSTGRES_USER", password: "POSTGRES_PASSWORD" }
})

const logging = Environment.define({
  level: Literal.define({ envName: "LOG_LEVEL", value: "info" }),
  pod: Downward.define({ envName: "POD_NAME", fieldPath: "metadata.name" })
})

export const catalogueEnv = Environment.define({
  databaseHost: Literal.define({ envName: "POSTGRES_HOST", value: "database" }),
  logging
})

export const storefrontEnv = Environment.define({
  catalogueUrl: Literal.define({ envName: "CATALOGUE_URL", value: "http://catalogue" }),
  logging
})
