// Finds an item that Python put, prints what it saw, and puts one of its own.
import { connect } from 'coslate';
import { CoslateStore } from 'coslate/langgraph';

const { COSLATE_URL: url, COSLATE_TOKEN: token, WORKSPACE: workspace } = process.env;
const me = await connect({ url, workspace, token });
const store = new CoslateStore(me);
await store.put(['users', 'bo'], 'home', { text: 'Lives in Leeds' });
const [best] = await store.search(['users'], { query: 'milk' });
console.log(JSON.stringify([best.namespace, best.value, best.createdAt.getTime(), best.score > 0]));
await me.close();
