import { program, startPostgres, startRedis } from './services.mjs';

/** Starts the Postgres and Redis that most tests share. `startWorld` finds them by these settings. */
export default async function setup() {
  for (const name of ['postgres', 'redis-server', 'pgbouncer', 'nginx', 'openssl']) program(name);
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  process.env.COSLATE_TEST_POSTGRES = postgres.url;
  process.env.COSLATE_TEST_REDIS = redis.url;
  return () => Promise.all([postgres.close(), redis.close()]);
}
