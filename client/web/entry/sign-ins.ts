import { indexedDbStorage, type ReplicaStorage } from '../../index.js';
import { preferences, tabStorage } from '../ui/preferences.js';

const PREFIX = 'coslate/sign-in/';

/** What this browser keeps for one member of one workspace: its token and its replica. */
export class SignIn {
  readonly key: string;
  readonly storage: ReplicaStorage;

  constructor(
    readonly workspace: string,
    readonly member: string,
  ) {
    this.key = `${PREFIX}${workspace}/${member}`;
    this.storage = indexedDbStorage(this.key);
  }

  static all(): SignIn[] {
    return preferences
      .keys()
      .filter((key) => key.startsWith(PREFIX))
      .sort()
      .map((key) => {
        const [workspace = '', member = ''] = key.slice(PREFIX.length).split('/');
        return new SignIn(workspace, member);
      });
  }

  get token(): string {
    return preferences.get(this.key) ?? '';
  }

  remember(token: string): void {
    preferences.set(this.key, token);
  }

  async forget(): Promise<void> {
    preferences.delete(this.key);
    tabStorage.delete(this.key);
    // Storage that cannot be opened holds nothing.
    await this.storage.clear().catch(() => {});
  }
}
