import { AppOfApps } from "@konfig.ts/argocd"
import { type Site, targetOf } from "../site"
import { catalogue } from "./catalogue"
import { database } from "./database"
import { platform } from "./platform"
import { storefront } from "./storefront"

/** The whole shop. A module comes after those that it needs. */
export const bookshop = (site: Site) =>
  AppOfApps.fromModules({
    target: targetOf(site),
    defaults: { syncPolicy: { automated: { prune: true, selfHeal: true } } },
    modules: [
      platform({ name: "platform" }),
      database({ name: "database" }),
      catalogue({ name: "catalogue", site }),
      storefront({ name: "storefront", site })
    ]
  })
