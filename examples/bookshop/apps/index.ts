import { AppOfApps } from "@konfig.ts/argocd"
import { type Site, sourceOf, targetOf } from "../site"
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
      platform({ name: "platform", source: sourceOf(site, "platform") }),
      database({ name: "database", source: sourceOf(site, "database") }),
      catalogue({ name: "catalogue", source: sourceOf(site, "catalogue"), site }),
      storefront({ name: "storefront", source: sourceOf(site, "storefront"), site })
    ]
  })
