import { execFileSync } from "node:child_process"
import { networkInterfaces } from "node:os"

/** Unless it is there already, runs the part again where no peer can reach a network or see a key, and exits. */
export const isolate = (part: string, peersDirectory: string): void => {
  if (Object.keys(networkInterfaces()).join() === "lo") return
  const namespaces = process.geteuid?.() === 0 ? ["--net"] : ["--net", "--map-root-user"]
  const inside = ["sh", "-c", 'ip link set lo up && exec "$0" "$@"', process.execPath, process.argv[1]!, part]
  const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", NOETA_BENCH_PEERS: peersDirectory }
  execFileSync("unshare", [...namespaces, ...inside], { env, stdio: "inherit" })
  process.exit(0)
}
